// How many texts ast-grep is given at once.
import { filesAtOnce } from "./limits.js";

const batchChars = 4 * 1024 * 1024;

export class Batcher<S extends { text: string }> {
  #batch: S[] = [];
  #chars = 0;

  get isEmpty(): boolean {
    return this.#batch.length === 0;
  }

  get isFull(): boolean {
    return this.#batch.length >= filesAtOnce || this.#chars >= batchChars;
  }

  add(source: S): void {
    this.#batch.push(source);
    this.#chars += source.text.length;
  }

  take(): S[] {
    this.#chars = 0;
    return this.#batch.splice(0);
  }
}

export function* batchesOf<S extends { text: string }>(sources: Iterable<S>): Generator<S[]> {
  const batcher = new Batcher<S>();
  for (const source of sources) {
    batcher.add(source);
    if (batcher.isFull) yield batcher.take();
  }
  if (!batcher.isEmpty) yield batcher.take();
}
