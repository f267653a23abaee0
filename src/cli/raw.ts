// `run --raw`: standard output has only what the script logged and returned, for the next program of a pipe.

import type { Report } from "../runtime/engine.js";
import { plainText } from "../runtime/report/truncate.js";
import { toJson } from "./json.js";

/** A pipe gets the text as it is. A terminal must not be sent a script's escapes. */
const forStdout = (text: string): string => (process.stdout.isTTY ? plainText(text) : text);

export function printLog(line: string): void {
  process.stdout.write(`${forStdout(line)}\n`);
}

/** Not the form that a model reads, which stops being JSON as soon as the data has a Date or an undefined in it. */
function printValue(value: unknown): void {
  if (value === undefined || value === "") return;
  printLog(typeof value === "string" ? value.replace(/\n$/, "") : toJson(value));
}

/** A value that is too large comes only as the start of its text, which the next program must not take for the whole. */
export const isValueCut = ({ result, parts }: Report): boolean => result.result === undefined && Boolean(parts.display);

export function printEnding(report: Report): void {
  const { result, parts } = report;
  const { display, failure, changes } = parts;
  printValue(isValueCut(report) ? display : result.result);
  const notes = result.notes.map((note) => `[Note] ${note}`);
  const remarks = [failure?.heading, failure?.footing, ...notes, changes && `[Changes] ${changes}`];
  for (const remark of remarks) if (remark) console.error(plainText(remark));
}
