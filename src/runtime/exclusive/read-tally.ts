// The worker keeps the tally of what a script has read, because most reads never reach the host.

import { dirname } from "node:path";

export const maxFolders = 10_000;

export interface Reads {
  /** Of the files, as the script named them. */
  folders: string[];
}

export class ReadTally {
  readonly #folders = new Set<string>();

  add(path: string): void {
    if (this.#folders.size < maxFolders) this.#folders.add(dirname(path));
  }

  pack(): Buffer {
    const reads: Reads = { folders: [...this.#folders] };
    return Buffer.from(JSON.stringify(reads));
  }
}
