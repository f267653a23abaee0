// The one text that a model reads.
import { limits } from "../../core/limits.js";
import { type Piece, textOf } from "../pieces.js";
import type { Described } from "./failure.js";
import { hasFailureLines } from "./failure-lines.js";
import { shareRoom, withoutFrames } from "./share.js";
import { isReadable, shorten } from "./shorten.js";
import { type Budget, fits, less, plainText } from "./truncate.js";

export interface Parts {
  logs: string[];
  /** The return value. */
  display?: string;
  /** The logs and the return value again, if some of them need room of their own. */
  pieces?: Piece[];
  failure?: Pick<Described, "heading" | "footing">;
  notes: string[];
  changes: string;
}

/** An error's message may be a whole log, and must leave room for the rest. */
const headingBudget: Budget = { lines: 40, chars: 4_000, bytes: 8_000 };
const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n");

function headingRoom(heading: string, body: string, room: Budget): Budget {
  // A checked command's failures are what the reader needs most, so they also get what the rest leaves.
  const spare = isReadable(heading) && hasFailureLines(heading) ? less(room, body) : undefined;
  const share = (key: keyof Budget, least: number): number =>
    Math.max(least, Math.min(headingBudget[key], Math.floor(room[key] / 2)), spare?.[key] ?? 0);
  return { lines: share("lines", 3), chars: share("chars", 500), bytes: share("bytes", 2_000) };
}

/** A return value that leaves the logs half of the room is kept whole, whatever failures they show. */
function shortenBody(body: string, room: Budget, marker: (omitted: string) => string): string {
  const start = body.lastIndexOf("\n[Return Value]");
  const value = body.slice(start + 1);
  const half = { lines: room.lines / 2, chars: room.chars / 2, bytes: room.bytes / 2 };
  if (start < 0 || !fits(value, half)) return shorten(body, room, marker);
  return joined(shorten(body.slice(0, start), less(room, value), marker), value);
}

/**
 * `keep` is given the whole text if it has to be cut, and returns where it put it.
 * What the script asked to read does not count towards `budget`, but only towards `withReadings`.
 */
export function renderOutput(
  parts: Parts,
  budget: Budget,
  keep: (whole: string) => string | undefined,
  withReadings = budget,
): string {
  const { logs, display, pieces, failure, notes, changes } = parts;
  const value =
    display === undefined ? undefined : `[Return Value]${display.includes("\n") ? "\n" : " "}${display || '""'}`;
  const body = pieces
    ? textOf(pieces)
    : plainText(joined(logs.join("\n").replace(/\n$/, ""), value)).replace(/\n$/, "");
  const ending = joined(
    failure?.footing,
    ...notes.map((note) => `[Note] ${note}`),
    changes && plainText(`[Changes] ${changes}`),
  );
  const shown = (pieces ?? [{ text: body }]).map(withoutFrames);
  const shownBody = textOf(shown);
  const heading = withoutFrames({ text: failure?.heading ?? "" }).text;
  const whole = joined(shownBody, heading, ending);
  const others = textOf(shown.filter(({ reading }) => !reading));
  if (fits(joined(others, heading, ending), budget) && fits(whole, withReadings)) return whole || "(no output)";

  const file = keep(joined(body, failure?.heading, ending));
  const marker = (omitted: string): string =>
    `... [truncated: ${omitted} omitted; ${file ? `all is in ${file}; ` : ""}see maxOutputLines] ...`;
  const room = less(budget, ending);
  const shortHeading = shorten(heading, headingRoom(heading, others, room), marker);
  const rooms = { usual: less(room, shortHeading), total: less(less(withReadings, ending), shortHeading) };
  const shared = pieces && shareRoom(pieces, rooms, { marker, file });
  const cut = joined(shared ?? shortenBody(shownBody, rooms.usual, marker), shortHeading, ending);
  // A few short lines over the budget cost less than the marker that would stand for them.
  return whole.length <= cut.length && fits(whole, { ...budget, lines: limits.outputLines }) ? whole : cut;
}
