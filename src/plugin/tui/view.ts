// The view of one session's runs, the same in both versions of OpenCode.

import { useTerminalDimensions } from "@opentui/solid";
import { createEffect, createMemo, createSignal, onCleanup } from "solid-js";
import { attempt } from "../../core/trace.js";
import type { Controls } from "./controls.js";
import {
  type Child,
  column,
  element,
  type Look,
  label,
  line,
  lookOf,
  type Palette,
  row,
  whenChanged,
} from "./elements.js";
import { followRuns, isRunning, type SeenRun } from "./follow.js";
import { standingOf } from "./heading.js";
import {
  compactRoom,
  openRoom,
  outcomeSection,
  progressSection,
  type Room,
  scriptSection,
  tightRoom,
} from "./sections.js";

/** What the view needs of a terminal. Each function is read again when its answer changes. */
export interface Terminal {
  sessionID(): string | undefined;
  palette(): Palette;
  /** When the person last sent a message in the session. */
  promptedAt(sessionID: string): number | undefined;
  /** The keys that open the view, as the person would type them. */
  openKeys(): string | undefined;
}

interface ScrollBox {
  scrollBy(amount: number, unit: "viewport"): void;
}

const lookEveryMs = 200;
/** In a terminal with fewer rows, diffs would crowd out the conversation. */
const compactRows = 34;
/** In a narrower one, the keys would crowd out the description. */
const hintColumns = 80;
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

function body(run: () => SeenRun, room: Room, look: Look): Child[] {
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
      () => run().outcome,
      (outcome) => outcomeSection(outcome, code, room, look),
    ),
  ];
}

function sessionView(sessionID: string, terminal: Terminal, controls: Controls, look: Look): Child {
  const { runs, now } = watchRuns(sessionID);
  const size = useTerminalDimensions();
  const [pickedFile, pick] = createSignal<string | undefined>(undefined);
  // A session's runs take turns, so of several that have not ended, the oldest is the one at work.
  const latest = createMemo(() => runs().find(isRunning) ?? runs().at(-1));
  const latestFile = createMemo(() => latest()?.file);
  const shown = createMemo(() => runs().find(({ file }) => file === pickedFile()) ?? latest());
  let scrollBox: ScrollBox | undefined;

  createEffect(() => {
    // A new run takes the compact view, but not an open one that the person has turned to or scrolled.
    if (latestFile() && !controls.isOpen()) pick(undefined);
  });

  function roomFor({ progress, outcome, startedAt, file }: SeenRun): Room | undefined {
    if (controls.isOpen()) return openRoom;
    // The permission's prompt needs the rows.
    if (progress?.isAsking) return undefined;
    const isPast = (terminal.promptedAt(sessionID) ?? 0) > (outcome?.endedAt ?? startedAt);
    if (isPast && !runs().some(isRunning) && file !== pickedFile()) return undefined;
    return size().height < compactRows ? tightRoom : compactRoom;
  }

  function heading(run: SeenRun): Child {
    const { sign, tone, words } = standingOf(run, now());
    const place = runs().length > 1 && `${runs().indexOf(run) + 1}/${runs().length}`;
    const action = controls.isOpen() ? "close" : "open";
    const hints = size().width < hintColumns ? [action] : [place, `${terminal.openKeys() ?? "/script"} ${action}`];
    return row(
      label(sign, look[tone]),
      line(run.description || "Script", look.text),
      label(words, look[tone]),
      column({ flexGrow: 1 }),
      label(hints.filter(Boolean).join(" · "), look.muted),
    );
  }

  function scrolling(children: Child[]): Child {
    const properties = {
      // Otherwise a short run would be padded to the greatest height.
      contentOptions: { minHeight: 0 },
      get maxHeight() {
        const isAsking = runs().some((run) => isRunning(run) && run.progress?.isAsking);
        return Math.max(4, size().height - (isAsking ? sparedRows.asking : sparedRows.typing));
      },
    };
    scrollBox = element("scrollbox", properties, column({}, ...children)) as ScrollBox;
    onCleanup(() => {
      scrollBox = undefined;
    });
    return scrollBox;
  }

  function frame(first: SeenRun): Child {
    const run = createMemo(() => runs().find(({ file }) => file === first.file) ?? first);
    const mounted = {
      step(by: number) {
        const next = runs()[runs().indexOf(run()) + by];
        pick((next ?? run()).file);
      },
      scroll(pages: number) {
        pick(first.file);
        scrollBox?.scrollBy(pages * 0.8, "viewport");
      },
    };
    controls.mounted = mounted;
    onCleanup(() => {
      if (controls.mounted === mounted) controls.mounted = undefined;
    });
    const properties = {
      border: ["left"],
      borderStyle: "heavy",
      get borderColor() {
        return look[standingOf(run(), 0).tone];
      },
    };
    const inside = column(
      { backgroundColor: look.panel, paddingLeft: 2, paddingRight: 2 },
      column({ onMouseUp: controls.toggleOpen }, () => heading(run())),
      whenChanged(
        () => roomFor(run()),
        (room) => (room.isOpen ? scrolling(body(run, room, look)) : body(run, room, look)),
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
