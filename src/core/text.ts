/** At most `max` characters, never ending in half of a surrogate pair. */
export function head(text: string, max: number): string {
  const code = text.charCodeAt(max - 1);
  return text.slice(0, text.length > max && code >= 0xd800 && code < 0xdc00 ? max - 1 : max);
}

export function tail(text: string, max: number): string {
  const start = Math.max(0, text.length - max);
  const code = text.charCodeAt(start);
  return text.slice(start > 0 && code >= 0xdc00 && code < 0xe000 ? start + 1 : start);
}

export const clip = (text: string, max: number): string => (text.length > max ? `${head(text, max - 1)}…` : text);

export const oneLine = (text: string, max: number): string =>
  clip(
    head(text, max * 4)
      .replace(/\s+/g, " ")
      .trim(),
    max,
  );

export const count = (n: number, noun: string, plural = `${noun}s`): string => `${n} ${n === 1 ? noun : plural}`;

/** The first few items, and how many more there are. */
export function some(items: (string | number)[], max = 5): string {
  return items.slice(0, max).join(", ") + (items.length > max ? ` and ${items.length - max} more` : "");
}

/** The source of a RegExp that matches just this text. */
export const literalSource = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Matches the word wherever it is not a part of a longer identifier. */
export const wholeWord = (word: string): RegExp =>
  new RegExp(`(?<![\\p{ID_Continue}$])${literalSource(word)}(?![\\p{ID_Continue}$])`, "gu");
