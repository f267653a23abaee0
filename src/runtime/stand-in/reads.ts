// What a script has read. The worker keeps the tally, because most reads never reach the host.

import { dirname } from "node:path";
import * as z from "zod/mini";
import { limits } from "../../core/limits.js";
import { check, natural, text } from "../../core/validate.js";

const maxFolders = 10_000;
const readsSchema = z.strictObject({
  /** Of the files, as the script named them. */
  folders: z.array(text).check(z.maxLength(maxFolders)),
  /** Of the texts, counted only as far as an output can hold. */
  lines: natural,
  chars: natural,
});

export type Reads = z.infer<typeof readsSchema>;

export class ReadTally {
  readonly #folders = new Set<string>();
  #lines = 0;
  #chars = 0;

  add(path: string, content = ""): void {
    if (this.#folders.size < maxFolders) this.#folders.add(dirname(path));
    if (!content || this.#chars >= limits.outputBytes) return;
    this.#lines += content.slice(0, limits.outputBytes).split("\n").length;
    this.#chars += content.length;
  }

  pack(): Buffer {
    const reads: Reads = { folders: [...this.#folders], lines: this.#lines, chars: this.#chars };
    return Buffer.from(JSON.stringify(reads));
  }
}

/** Throws unless a runner has sent what `pack` makes. */
export function unpackReads(body: Buffer): Reads {
  if (body.length > limits.messageBytes) throw new Error("a message is too large");
  return check(readsSchema, JSON.parse(body.toString()), "reads");
}
