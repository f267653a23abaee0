// Lines are counted while both versions of a file are at hand, so that a run's summary need not read them back.
import type { LineCounts } from "../change-set/diff.js";
import { countLines } from "../change-set/diff.js";
import type { Entry, Version } from "../change-set/entry.js";
import { sizeOfEntry } from "../change-set/entry.js";

/** The file may change again, and counting a large one would then have been a waste. */
const mostBytes = 64 * 1024;

function keyOf(before: Entry, after: Entry): string | undefined {
  if (before.kind !== "file" || after.kind !== "file" || !before.hash || !after.hash) return undefined;
  return before.hash + after.hash;
}

export class CountedLines {
  readonly #counts = new Map<string, LineCounts>();

  add(before: Version, after: Version): void {
    const key = keyOf(before.entry, after.entry);
    const isSmall = sizeOfEntry(before.entry) + sizeOfEntry(after.entry) <= mostBytes;
    if (key && isSmall && before.data && after.data) this.#counts.set(key, countLines(before, after));
  }

  between(before: Entry, after: Entry): LineCounts | undefined {
    return this.#counts.get(keyOf(before, after) ?? "");
  }
}
