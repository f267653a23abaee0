// A note may end with a quote of some output, which a result leaves out if it shows that output anyway.

const quoteMark = ":\n";
const partMark = " | ";

export const quotingNote = (text: string, quote: string): string => `${text}${quoteMark}${quote}`;

/** The parts may stand apart in the output, and each may be cut short with "…". */
export const quoteOfParts = (parts: string[]): string => parts.join(partMark);

export function withoutKnownQuote(note: string, isShown: (quote: string) => boolean): string {
  const at = note.indexOf(quoteMark);
  if (at < 0) return note;
  const parts = note.slice(at + quoteMark.length).split(partMark);
  return parts.every((part) => isShown(part.replace(/…$/, ""))) ? `${note.slice(0, at)}.` : note;
}
