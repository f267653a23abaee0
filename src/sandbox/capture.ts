const isContinuation = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;

/** Keeps the two ends of a stream within a fixed number of bytes. */
export class Capture {
  #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;
  readonly #headLimit: number;

  constructor(private readonly limit: number) {
    this.#headLimit = Math.ceil(limit / 2);
  }

  get truncated(): boolean {
    return this.#total > this.limit;
  }

  push(chunk: Buffer): void {
    const room = Math.max(0, this.#headLimit - this.#total);
    this.#total += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    for (let first = this.#tail[0]; first && this.#tailBytes - first.length > this.#headLimit; first = this.#tail[0]) {
      this.#tailBytes -= first.length;
      this.#tail.shift();
    }
  }

  bytes(): Buffer {
    const all = Buffer.concat([...this.#head, ...this.#tail]);
    if (!this.truncated) return all;
    // Both cuts move to a UTF-8 boundary, so that neither leaves half a character.
    let end = this.#headLimit;
    let start = all.length - (this.limit - this.#headLimit);
    for (let step = 0; step < 3 && end > 0 && isContinuation(all[end]); step++) end--;
    for (let step = 0; step < 3 && isContinuation(all[start]); step++) start++;
    const marker = `\n... [${this.#total - end - (all.length - start)} bytes omitted] ...\n`;
    return Buffer.concat([all.subarray(0, end), Buffer.from(marker), all.subarray(start)]);
  }
}
