// A note may tell an exit code, and end with a quote of some output. A result leaves out what it shows anyway.

const quoteMark = ":\n";
const partMark = " | ";

export const quotingNote = (text: string, quote: string): string => `${text}${quoteMark}${quote}`;

/** The parts may stand apart in the output, and each may be cut short with "…". */
export const quoteOfParts = (parts: string[]): string => parts.join(partMark);

export function exitNote(command: string, exitCode: number, quote: string): string {
  const text = `${command} exited with code ${exitCode}`;
  return quote ? quotingNote(text, quote) : `${text}.`;
}

/** What stands above a result's notes. */
export interface Shown {
  hasQuote(quote: string): boolean;
  /** Whether it has this exit code for every command that ended with it. */
  hasExitCode(exitCode: number): boolean;
}

/** What a note adds to the text above it, if anything. */
export function newsIn(note: string, shown: Shown): string | undefined {
  const at = note.indexOf(quoteMark);
  const parts = at < 0 ? [] : note.slice(at + quoteMark.length).split(partMark);
  if (!parts.every((part) => shown.hasQuote(part.replace(/…$/, "")))) return note;
  const text = at < 0 ? note : `${note.slice(0, at)}.`;
  const exitCode = /^`.* exited with code (\d+)\.$/.exec(text)?.[1];
  if (exitCode) return shown.hasExitCode(Number(exitCode)) ? undefined : text;
  // Of a list that is shown in part, the note still tells how long it is.
  return at >= 0 && parts.at(-1) !== "…" ? undefined : text;
}
