// `run --raw`: standard output has only what the script logged and returned, for the next program of a pipe.

import type { Report } from "../runtime/engine.js";
import { plainText } from "../runtime/report/truncate.js";

/** A pipe gets the text as it is. A terminal must not be sent a script's escapes. */
const forStdout = (text: string): string => (process.stdout.isTTY ? plainText(text) : text);

export function printLog(line: string): void {
  process.stdout.write(`${forStdout(line)}\n`);
}

export function printEnding({ result, parts: { display, failure, changes } }: Report): void {
  if (display) printLog(display.replace(/\n$/, ""));
  const notes = result.notes.map((note) => `[Note] ${note}`);
  const remarks = [failure?.heading, failure?.footing, ...notes, changes && `[Changes] ${changes}`];
  for (const remark of remarks) if (remark) console.error(plainText(remark));
}
