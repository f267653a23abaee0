// The one text that a model reads.
import { limits } from "../../core/limits.js";
import type { Described } from "./failure.js";
import { type Budget, fits, less, plainText, smartTruncate } from "./truncate.js";

export interface Parts {
  logs: string[];
  /** The return value. */
  display?: string;
  failure?: Pick<Described, "heading" | "footing">;
  notes: string[];
  changes: string;
}

/** An error's message may be a whole log, and must leave room for the rest. */
const headingBudget: Budget = { lines: 40, chars: 4_000, bytes: 8_000 };
const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n");

/** `keep` is given the whole text if it has to be cut, and returns where it put it. */
export function renderOutput(
  parts: Parts,
  maxLines: number,
  maxChars: number,
  keep: (whole: string) => string | undefined,
): string {
  const { logs, display, failure, notes, changes } = parts;
  const value =
    display === undefined ? undefined : `[Return Value]${display.includes("\n") ? "\n" : " "}${display || '""'}`;
  const body = plainText(joined(logs.join("\n").replace(/\n$/, ""), value)).replace(/\n$/, "");
  const ending = joined(
    failure?.footing,
    ...notes.map((note) => `[Note] ${note}`),
    changes && plainText(`[Changes] ${changes}`),
  );
  const whole = joined(body, failure?.heading, ending);
  const budget = { lines: Math.min(maxLines, limits.outputLines), chars: maxChars, bytes: limits.outputBytes };
  if (fits(whole, budget)) return whole || "(no output)";

  const file = keep(whole);
  const marker = (omitted: string): string =>
    `... [truncated: ${omitted} omitted; ${file ? `all is in ${file}; ` : ""}see maxOutputLines] ...`;
  const room = less(budget, ending);
  const share = (key: keyof Budget, least: number): number =>
    Math.max(least, Math.min(headingBudget[key], Math.floor(room[key] / 2)));
  const headingRoom = { lines: share("lines", 3), chars: share("chars", 500), bytes: share("bytes", 2_000) };
  const heading =
    !failure || fits(failure.heading, headingRoom)
      ? failure?.heading
      : smartTruncate(failure.heading, headingRoom, marker);
  const bodyRoom = less(room, heading ?? "");
  return joined(!body || fits(body, bodyRoom) ? body : smartTruncate(body, bodyRoom, marker), heading, ending);
}
