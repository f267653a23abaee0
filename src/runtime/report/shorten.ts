// What goes first when a text does not fit: known noise, then what lies far from a failure, or else the middle.
import { count } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import { dropNoise, type Quieted } from "../../sdk/shell/noise.js";
import { aroundFailures } from "./failure-lines.js";
import { type Budget, fits, less, plainText, smartTruncate } from "./truncate.js";

/** Reading more than this by meaning would hold the host's thread. */
const readable: Budget = { chars: 250_000, lines: 10_000, bytes: 1_000_000 };
const longJson = /^(\[Return Value\] )?([[{].{2000,}[\]}])$/gm;

export const isReadable = (text: string): boolean => fits(text, readable);

/** Undefined unless the value would be written back the same, as a very large number would not. */
function exactlyParsed(json: string): unknown {
  return attempt("reading a long line as JSON", () => {
    const value = JSON.parse(json);
    return JSON.stringify(value) === json ? value : undefined;
  });
}

/** As in `return { exitCode, stdout }`, where all of a command's lines are in one string. */
function dropNoiseInJson(text: string): Quieted {
  const dropped: string[] = [];
  const quieten = (field: unknown): unknown => {
    if (typeof field !== "string" || field.length < 2_000 || !isReadable(field)) return field;
    const quiet = dropNoise(field);
    dropped.push(...quiet.dropped);
    return quiet.text;
  };
  const shorter = text.replace(longJson, (line, label = "", json: string) => {
    const value = json.includes("\\n") || json.includes("\\r") ? exactlyParsed(json) : undefined;
    const quiet = value && attempt("writing JSON back", () => JSON.stringify(value, (_, field) => quieten(field)));
    return typeof quiet === "string" ? label + plainText(quiet) : line;
  });
  return { text: shorter, dropped: dropped.length > 3 ? ["lines of passing tests or progress"] : dropped };
}

/** `marker` words the one line that says what was omitted, and where the whole is. */
export function shorten(whole: string, budget: Budget, marker: (omitted: string) => string): string {
  if (!whole || fits(whole, budget)) return whole;
  const unread: string[] = [];
  const markMiddle = (omitted: string): string => {
    unread[0] = `${omitted} of the middle`;
    return `... [${omitted} omitted] ...`;
  };
  const inLines = dropNoise(isReadable(whole) ? whole : smartTruncate(whole, readable, markMiddle));
  const { text, dropped: inJson } = dropNoiseInJson(inLines.text);
  const noise = [...inLines.dropped, ...inJson];
  const dropped = [...unread, ...noise];
  const quiet = `${text}\n${marker(dropped.join(", ") || "repeats")}`.replace(/^\n/, "");
  if (fits(quiet, budget)) return quiet;

  const markAll = (omitted: string): string => marker([omitted, ...dropped].join(", "));
  const around = aroundFailures(text, less(budget, markAll(count(readable.lines, "line"))));
  if (around) return `${around.text}\n${markAll(count(around.omitted, "line"))}`;
  return noise.length > 0 || unread.length === 0
    ? smartTruncate(text, budget, markAll)
    : smartTruncate(whole, budget, marker);
}
