// The question before an undo, and its result. Only `y` says yes: OpenCode's own question takes Enter for that.

import { useTerminalDimensions } from "@opentui/solid";
import { createSignal } from "solid-js";
import { shownPath } from "../../core/paths.js";
import { count } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import type { Keys } from "./controls.js";
import { column, line, type Palette, paragraph, type ScrollBox, scrollBox, whenChanged } from "./elements.js";
import { followRuns } from "./follow.js";
import { letters } from "./sections.js";
import { asLine } from "./summarize.js";
import { takeBack } from "./take-back.js";
import { followUndos, nextToUndo, type UndoState } from "./undone.js";

/** What the dialog needs of a terminal. */
export interface DialogHost {
  sessionID(): string | undefined;
  palette(): Palette;
  /** The agent is at work in the session. */
  isBusy(sessionID: string): boolean;
  show(draw: () => object, onClose: () => void): void;
  close(): void;
}

interface Page {
  title: string;
  text: string;
  /** What matters most is at the end of the text. */
  startsAtEnd?: boolean;
  onYes?(): void;
}

const listedFiles = 200;
/** A dialog starts a quarter of the way down, and has a title, a line of keys and margins. */
const textRows = (height: number): number => Math.floor(height * 0.75) - 7;

function describeRun({ runId, project, summary: { changes, git } }: UndoState): string {
  const lines = [`Run ${runId} changed ${count(changes.length, "file")}:`];
  if (git) lines.push(`git: ${git}`);
  for (const { kind, path } of changes.slice(0, listedFiles))
    lines.push(`${letters[kind]} ${shownPath(project, path)}`);
  if (changes.length > listedFiles) lines.push(`… ${changes.length - listedFiles} more`);
  return lines.map(asLine).join("\n");
}

export function createUndoDialog(host: DialogHost): { ask(pickedRunId?: string): void; keys: Keys } {
  const [page, setPage] = createSignal<Page | undefined>(undefined);
  let scrolled: ScrollBox | undefined;
  let isUndoing = false;

  function drawPage({ title, text, startsAtEnd, onYes }: Page): object {
    const colours = host.palette();
    const size = useTerminalDimensions();
    const start = startsAtEnd ? { stickyScroll: true, stickyStart: "bottom" } : {};
    scrolled = scrollBox(() => textRows(size().height), start, paragraph(text, colours.text));
    const keys = onYes ? "y undo it · enter or esc keep it" : "enter or esc close";
    const spacing = { paddingLeft: 2, paddingRight: 2, paddingBottom: 1, rowGap: 1 };
    return column(spacing, line(title, colours.warning), scrolled, line(keys, colours.muted));
  }

  function show(next: Page): void {
    if (!page()) {
      host.show(
        () => column({}, whenChanged(page, drawPage)),
        () => setPage(undefined),
      );
    }
    setPage(next);
  }

  async function undo(sessionID: string, run: UndoState): Promise<void> {
    isUndoing = true;
    show({ title: "Undoing…", text: describeRun(run) });
    const text = await takeBack(sessionID, run).catch((error) => `The undo could not run: ${error}`);
    isUndoing = false;
    show({ title: "What the undo did", text, startsAtEnd: true });
  }

  function questionFor(sessionID: string | undefined, pickedRunId?: string): Page {
    if (isUndoing) return { title: "Not now", text: "The last undo has not ended yet." };
    if (sessionID && host.isBusy(sessionID))
      return { title: "Not now", text: "The agent is at work. Wait for it, or interrupt it, and then undo." };
    const states = sessionID && attempt("listing the runs", () => followUndos(sessionID)(followRuns()(sessionID)));
    const run = states && nextToUndo(states, pickedRunId);
    if (!sessionID || !run) {
      const text =
        "No script of this conversation has changes left to undo. code-mode history lists the project's runs.";
      return { title: "Nothing to undo", text };
    }
    const title = `Undo "${asLine(run.summary.description || "Script")}"?`;
    return { title, text: describeRun(run), onYes: () => void undo(sessionID, run) };
  }

  const scroll = (pages: number) => (): void => scrolled?.scrollBy(pages * 0.8, "viewport");
  return {
    ask: (pickedRunId) => show(questionFor(host.sessionID(), pickedRunId)),
    keys: {
      areBound: () => page() !== undefined,
      bindings: [
        { key: "y", run: () => page()?.onYes?.() },
        { key: "n", run: host.close },
        { key: "return", run: host.close },
        { key: "pageup", run: scroll(-1) },
        { key: "pagedown", run: scroll(1) },
      ],
    },
  };
}
