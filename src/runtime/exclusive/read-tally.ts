// The worker keeps the tally of what a script has read, because most reads never reach the host.

import { dirname } from "node:path";
import { limits } from "../../core/limits.js";

export const maxFolders = 10_000;

export interface Reads {
  /** Of the files, as the script named them. */
  folders: string[];
  /** Of the texts, counted only as far as an output can hold. */
  lines: number;
  chars: number;
}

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
