// What a script last saw of each file, so that its `write` does not overwrite what someone else has saved since.

import { resolve } from "node:path";
import { digest } from "../../core/encoding.js";
import type { LastRead } from "../../workspace/workspace.js";
import type { Calls } from "../calls.js";
import type { View } from "../host.js";

export class LastReads {
  readonly #byPath = new Map<string, LastRead>();

  constructor(
    private readonly view: View,
    private readonly calls: Calls,
  ) {}

  /** `data` is all of the file. Without it only a part was read, which tells nothing of the rest. */
  add(path: string, data: Uint8Array | undefined): void {
    // Nobody else writes to a fork's files.
    if (this.calls.fork) return;
    if (data) this.#byPath.set(resolve(this.view.directory, path), { digest: digest(data), time: Date.now() });
    else this.forget(path);
  }

  /** For a write that is about to be made in this way. */
  before(path: string, how: "replace" | "create" | "append"): LastRead | undefined {
    return how === "replace" && !this.calls.fork ? this.#byPath.get(resolve(this.view.directory, path)) : undefined;
  }

  forget(path: string): void {
    this.#byPath.delete(resolve(this.view.directory, path));
  }

  clear(): void {
    this.#byPath.clear();
  }
}
