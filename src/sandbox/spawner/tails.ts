// The end of a running command's output, for a person who is watching.

import { encodeFrame } from "../../core/frames.js";
import type { SpawnTail } from "./messages.js";

export const tailBytes = 4_000;
const everyMs = 200;

/** However much the command prints, the host gets a few small frames a second. */
export class Tail {
  #tail = Buffer.alloc(0);
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(private readonly id: number) {}

  push(chunk: Buffer): void {
    if (this.#isStopped) return;
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-tailBytes)]).subarray(-tailBytes);
    this.#timer ??= setTimeout(() => this.#send(), everyMs);
  }

  #send(): void {
    this.#timer = undefined;
    process.stdout.write(encodeFrame({ tailOf: this.id } satisfies SpawnTail, this.#tail));
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }
}
