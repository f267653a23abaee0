/** A frame is two little-endian 32-bit lengths, a JSON head and a binary body. Pipes and journals are made of them. */
export const framePrefix = 8;
export const asBuffer = (data: Uint8Array): Buffer => Buffer.from(data.buffer, data.byteOffset, data.length);

const empty = new Uint8Array(0);

export function encodeFrame(head: unknown, body: Uint8Array = empty): Buffer {
  const json = JSON.stringify(head);
  const headLength = Buffer.byteLength(json);
  const frame = Buffer.allocUnsafe(framePrefix + headLength + body.length);
  frame.writeUInt32LE(headLength, 0);
  frame.writeUInt32LE(body.length, 4);
  frame.write(json, framePrefix);
  frame.set(body, framePrefix + headLength);
  return frame;
}

/** For a body that is written by itself, which spares copying it. */
export function encodeFrameHead(head: unknown, bodyLength: number): Buffer {
  const start = encodeFrame(head);
  start.writeUInt32LE(bodyLength, 4);
  return start;
}

const largeBytes = 1024 * 1024;

/** A frame as the pieces to write, in order. */
export function frameParts(head: unknown, body: Uint8Array = empty): Uint8Array[] {
  return body.length > largeBytes ? [encodeFrameHead(head, body.length), body] : [encodeFrame(head, body)];
}

export interface FrameLimits {
  head: number;
  body: number;
}

/** Cuts a stream into frames. `push` throws on one that is too large, before holding it, or that is not JSON. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #buffered = 0;
  #needed = framePrefix;
  /** A large frame is gathered as it comes, because joining it at the end would hold the thread. */
  #large: Buffer | undefined;

  constructor(
    private readonly limits: FrameLimits,
    private readonly onFrame: (head: unknown, body: Buffer, headBytes: number) => void,
  ) {}

  push(chunk: Buffer): void {
    const large = this.#large;
    if (!large) {
      this.#cut(chunk);
      return;
    }
    const taken = chunk.copy(large, this.#buffered);
    this.#buffered += taken;
    if (this.#buffered < large.length) return;
    this.#large = undefined;
    this.#buffered = 0;
    this.#cut(large);
    if (taken < chunk.length) this.push(chunk.subarray(taken));
  }

  #cut(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#needed) return;
    const data = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    let at = 0;
    this.#needed = framePrefix;
    while (data.length - at >= framePrefix) {
      const headLength = data.readUInt32LE(at);
      const bodyLength = data.readUInt32LE(at + 4);
      if (headLength > this.limits.head || bodyLength > this.limits.body) throw new Error("a message is too large");
      const bodyStart = at + framePrefix + headLength;
      const end = bodyStart + bodyLength;
      if (end > data.length) {
        this.#needed = end - at;
        break;
      }
      this.onFrame(
        JSON.parse(data.toString("utf8", at + framePrefix, bodyStart)),
        data.subarray(bodyStart, end),
        headLength,
      );
      at = end;
    }
    this.#buffered = data.length - at;
    if (this.#needed > largeBytes) {
      this.#large = Buffer.allocUnsafeSlow(this.#needed);
      data.copy(this.#large, 0, at);
      this.#chunks = [];
      return;
    }
    // A copy, so that what is left does not hold on to a large frame that has been handed over.
    this.#chunks = this.#buffered ? [at ? Buffer.from(data.subarray(at)) : data] : [];
  }
}
