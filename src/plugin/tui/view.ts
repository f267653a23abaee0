// The view of one session's runs, the same in both versions of OpenCode.

import { useTerminalDimensions } from "@opentui/solid";
import { createEffect, createMemo, createSignal, onCleanup } from "solid-js";
import { attempt } from "../../core/trace.js";
import type { Controls } from "./controls.js";
import {
  type Child,
  column,
  type Look,
  label,
  line,
  lookOf,
  type Palette,
  row,
  type ScrollBox,
  scrollBox,
  whenChanged,
} from "./elements.js";
import { followRuns, isRunning, type SeenRun } from "./follow.js";
import { filesChanged, type Standing, standingOf } from "./heading.js";
import type { RunEnding } from "./record.js";
import {
  compactRoom,
  filesSection,
  openRoom,
  outcomeSection,
  progressSection,
  type Room,
  scriptSection,
  tightRoom,
} from "./sections.js";
import { followUndos, type UndoState } from "./undone.js";
import { turnOf, type Work, workOf } from "./work.js";

/** What the view needs of a terminal. Each function is read again when its answer changes. */
export interface Terminal {
  sessionID(): string | undefined;
  palette(): Palette;
  /** When the person last sent a message in the session. */
  promptedAt(sessionID: string): number | undefined;
  /** The keys that open the view, as the person would type them. */
  openKeys(): string | undefined;
}

const lookEveryMs = 200;
const lookForUndosEveryMs = 1_000;
/** In a terminal with fewer rows, diffs would crowd out the conversation. */
const compactRows = 34;
/** In a narrower one, these would crowd out the description. */
const columnsFor = { keys: 80, time: 100 };
/** What the open view leaves to the conversation and the prompt, which is taller when it asks for a permission. */
const sparedRows = { typing: 14, asking: 24 };

function watchRuns(sessionID: string): { runs(): SeenRun[]; now(): number } {
  const list = followRuns();
  const read = (): SeenRun[] => attempt("listing the runs for the view", () => list(sessionID)) ?? [];
  const [runs, setRuns] = createSignal(read());
  const [now, setNow] = createSignal(Date.now());
  const timer = setInterval(() => {
    const [before, after] = [runs(), read()];
    if (after.length !== before.length || after.some((run, index) => run !== before[index])) setRuns(after);
    if (after.some(isRunning)) setNow(Date.now());
  }, lookEveryMs);
  onCleanup(() => clearInterval(timer));
  return { runs, now };
}

/** Nothing tells the terminal of an undo by git, by OpenCode or on the command line. */
function watchUndos(sessionID: string, runs: () => SeenRun[]): () => UndoState[] {
  const list = followUndos(sessionID);
  const [states, setStates] = createSignal<UndoState[]>([]);
  let seen = "[]";
  function look(): void {
    if (runs().some(isRunning)) return;
    const now = attempt("looking for undone runs", () => list(runs())) ?? [];
    const text = JSON.stringify(now.map(({ runId, isUndone, takenBack }) => [runId, isUndone, [...takenBack]]));
    if (text !== seen) setStates(now);
    seen = text;
  }
  createEffect(look);
  const timer = setInterval(look, lookForUndosEveryMs);
  onCleanup(() => clearInterval(timer));
  return states;
}

function body(run: () => SeenRun, work: () => Work, room: Room, look: Look): Child[] {
  const { code } = run();
  // Once a run has ended, what it did matters more than how.
  const shownCode = (): string | undefined => (room.isOpen || isRunning(run()) ? code : undefined);
  return [
    whenChanged(shownCode, () => scriptSection(code, room, look)),
    whenChanged(
      () => run().progress,
      (progress) => progressSection(progress, room, look),
    ),
    whenChanged(
      () => run().outcome && work(),
      (done) => outcomeSection(run().outcome as RunEnding, done, code, room, look),
    ),
  ];
}

function sessionView(sessionID: string, terminal: Terminal, controls: Controls, look: Look): Child {
  const { runs, now } = watchRuns(sessionID);
  const undos = watchUndos(sessionID, runs);
  const size = useTerminalDimensions();
  const [pickedFile, pick] = createSignal<string | undefined>(undefined);
  // A session's runs take turns, so of several that have not ended, the oldest is the one at work.
  const latest = createMemo(() => runs().find(isRunning) ?? runs().at(-1));
  const latestFile = createMemo(() => latest()?.file);
  const shown = createMemo(() => runs().find(({ file }) => file === pickedFile()) ?? latest());
  // A run that the person has turned to is shown without the rest of its turn.
  const [isAlone, setAlone] = createSignal(false);
  const work = createMemo(() => {
    const run = shown();
    if (controls.showsChanges()) return workOf(runs(), undos());
    if (!run?.outcome) return workOf([], []);
    return workOf(isAlone() ? [run] : turnOf(run, runs()), undos());
  });
  let scrolled: ScrollBox | undefined;

  createEffect(() => {
    // A new run takes the compact view, but not an open one that the person has turned to or scrolled.
    if (!latestFile() || controls.isOpen()) return;
    pick(undefined);
    setAlone(false);
  });

  function standing(run: SeenRun, at: number): Standing {
    if (controls.showsChanges()) return { sign: "±", tone: "muted", words: filesChanged(work()) };
    return standingOf(run, work(), at);
  }

  function roomFor({ progress, outcome, startedAt, file }: SeenRun): Room | undefined {
    if (controls.isOpen()) return openRoom;
    // The permission's prompt needs the rows.
    if (progress?.isAsking) return undefined;
    const isPast = (terminal.promptedAt(sessionID) ?? 0) > (outcome?.endedAt ?? startedAt);
    if (isPast && !runs().some(isRunning) && file !== pickedFile()) return undefined;
    return size().height < compactRows ? tightRoom : compactRoom;
  }

  function heading(run: SeenRun): Child {
    const { sign, tone, words, time } = standing(run, now());
    const title = controls.showsChanges() ? "This conversation's scripts" : run.description || "Script";
    const place = runs().length > 1 && !controls.showsChanges() && `${runs().indexOf(run) + 1}/${runs().length}`;
    const action = controls.isOpen() ? "close" : "open";
    const hints = size().width < columnsFor.keys ? [action] : [place, `${terminal.openKeys() ?? "/script"} ${action}`];
    return row(
      label(sign, look[tone]),
      line(title, look.text),
      label(time && size().width >= columnsFor.time ? `${words} · ${time}` : words, look[tone]),
      column({ flexGrow: 1 }),
      label(hints.filter(Boolean).join(" · "), look.muted),
    );
  }

  function scrolling(children: Child[]): Child {
    const isAsking = (): boolean => runs().some((run) => isRunning(run) && run.progress?.isAsking);
    const box = scrollBox(() => size().height - (isAsking() ? sparedRows.asking : sparedRows.typing), {}, ...children);
    scrolled = box;
    onCleanup(() => {
      if (scrolled === box) scrolled = undefined;
    });
    return box;
  }

  function frame(first: SeenRun): Child {
    const run = createMemo(() => runs().find(({ file }) => file === first.file) ?? first);
    const mounted = {
      step(by: number) {
        const next = runs()[runs().indexOf(run()) + by];
        // Past the last run is its whole turn again.
        const isPastLast = !next && by > 0;
        setAlone(!isPastLast);
        pick((next ?? run()).file);
      },
      scroll(pages: number) {
        pick(first.file);
        scrolled?.scrollBy(pages * 0.8, "viewport");
      },
      pickedRunId: () => (pickedFile() && !controls.showsChanges() ? run().outcome?.runId : undefined),
    };
    controls.mounted = mounted;
    onCleanup(() => {
      if (controls.mounted === mounted) controls.mounted = undefined;
    });
    const properties = {
      border: ["left"],
      borderStyle: "heavy",
      get borderColor() {
        return look[standing(run(), 0).tone];
      },
    };
    const inside = column(
      { backgroundColor: look.panel, paddingLeft: 2, paddingRight: 2 },
      column({ onMouseUp: controls.toggleOpen }, () => heading(run())),
      whenChanged(
        () => (controls.showsChanges() ? "changes" : roomFor(run())),
        (room) => {
          if (room === "changes") return scrolling([whenChanged(work, (all) => filesSection(all, openRoom, look))]);
          return room.isOpen ? scrolling(body(run, work, room, look)) : body(run, work, room, look);
        },
      ),
    );
    return column({ marginBottom: 1 }, column(properties, inside));
  }

  return whenChanged(
    () => (controls.isAway() ? undefined : shown()?.file),
    () => frame(shown() as SeenRun),
  );
}

/** `margins` are those of the slot that it goes into. */
export function drawView(terminal: Terminal, controls: Controls, margins: object = {}): object {
  const look = createMemo(() => lookOf(terminal.palette()));
  const themed = (look: Look): Child =>
    whenChanged(terminal.sessionID, (sessionID) => sessionView(sessionID, terminal, controls, look));
  return column(margins, whenChanged(look, themed));
}
