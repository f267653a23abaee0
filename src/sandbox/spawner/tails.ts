// The end of a running command's output, for a person who is watching.

export const tailBytes = 4_000;
const everyMs = 200;

/** However much the command prints, the host gets a few small reports a second. */
export class Tail {
  #tail = Buffer.alloc(0);
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(private readonly report: (tail: Buffer) => void) {}

  push(chunk: Buffer): void {
    if (this.#isStopped) return;
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-tailBytes)]).subarray(-tailBytes);
    this.#timer ??= setTimeout(() => this.#send(), everyMs);
  }

  #send(): void {
    this.#timer = undefined;
    this.report(this.#tail);
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }
}
