// The texts that a script has asked to read. A string has no identity, so the latest ones are known by their content.
import type { ReadOptions } from "./fs/contract.js";

export interface ReadText {
  text: string;
  /** Such as "src/a.ts", "src/a.ts:10-20" or "HEAD:src/a.ts". */
  name?: string;
  /** How `read` gave it, if the same call would reach the same file again. */
  call?: { path: string; options?: ReadOptions };
}

/** A script may read a whole project, and this must not keep it all in memory. */
const mostTexts = 200;
const mostChars = 8_000_000;

export class ReadTexts {
  readonly #latest = new Map<string, ReadText>();
  readonly #lists = new WeakMap<object, ReadText[]>();
  #chars = 0;

  add(read: ReadText): void {
    const { text } = read;
    const same = this.#latest.get(text);
    if (this.#latest.delete(text)) this.#chars -= text.length;
    // Where two files have one text, nothing tells which of them is printed.
    this.#latest.set(text, same && same.name !== read.name ? { text } : read);
    this.#chars += text.length;
    while (this.#latest.size > mostTexts || (this.#chars > mostChars && this.#latest.size > 1)) {
      const [oldest = ""] = this.#latest.keys();
      this.#latest.delete(oldest);
      this.#chars -= oldest.length;
    }
  }

  /** The texts as a list that knows the name of each, whatever they hold. */
  listOf(reads: ReadText[]): string[] {
    const texts = reads.map(({ text }) => text);
    this.#lists.set(texts, reads);
    return texts;
  }

  /** `list` and `index` say where the value stands, if it is in a list. */
  find(value: unknown, list?: object, index = 0): ReadText | undefined {
    if (typeof value !== "string") return undefined;
    const listed = list && this.#lists.get(list)?.[index];
    return listed?.text === value ? listed : this.#latest.get(value);
  }

  /** Oldest first. */
  get all(): ReadText[] {
    return [...this.#latest.values()];
  }
}
