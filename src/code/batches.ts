// How many texts ast-grep is given at once.
import { filesAtOnce } from "../sdk/code/contract.js";

const batchChars = 4 * 1024 * 1024;

export class Batcher<S extends { text: string }> {
  #batch: S[] = [];
  #chars = 0;

  get isEmpty(): boolean {
    return this.#batch.length === 0;
  }

  /** Adds it, and says whether the batch is now full. */
  fillsWith(source: S): boolean {
    this.#chars += source.text.length;
    return this.#batch.push(source) >= filesAtOnce || this.#chars >= batchChars;
  }

  take(): S[] {
    this.#chars = 0;
    return this.#batch.splice(0);
  }
}

export function* batchesOf<S extends { text: string }>(sources: Iterable<S>): Generator<S[]> {
  const batcher = new Batcher<S>();
  for (const source of sources) if (batcher.fillsWith(source)) yield batcher.take();
  if (!batcher.isEmpty) yield batcher.take();
}
