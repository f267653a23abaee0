// A note may end with a quote of some output, which a result leaves out if it shows that output anyway.

const quoteMark = ":\n";

export const quotingNote = (text: string, quote: string): string => `${text}${quoteMark}${quote}`;

export function withoutKnownQuote(note: string, isShown: (quote: string) => boolean): string {
  const at = note.indexOf(quoteMark);
  return at >= 0 && isShown(note.slice(at + quoteMark.length)) ? `${note.slice(0, at)}.` : note;
}
