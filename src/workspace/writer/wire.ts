import type { Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { FrameReader, frameParts } from "../../core/frames.js";
import { isSliceOver } from "../../core/queues.js";

type Framed<Message> = { message?: Message; id?: number; items?: unknown[] };

/** Few enough that making or reading one frame takes about a millisecond. */
const itemsInFrame = 500;

/** One end of the pipes between a host and its writer. A message can bring a list of any length. */
export class Wire<Sent extends { type: string; id?: number }, Received extends { type: string; id?: number }> {
  readonly #reader: FrameReader;
  readonly #lists = new Map<number | undefined, unknown[]>();
  #isCorked = false;

  constructor(
    private readonly output: Writable,
    onMessage: (message: Received, items: unknown[], body: Buffer) => void,
  ) {
    this.#reader = new FrameReader({ head: Infinity, body: Infinity }, (head, body) => {
      const { message, id = message?.id, items = [] } = head as Framed<Received>;
      const list = this.#lists.get(id) ?? [];
      list.push(...items);
      this.#lists.delete(id);
      if (message) onMessage(message, list, body);
      else this.#lists.set(id, list);
    });
  }

  receive(chunk: Buffer): void {
    this.#reader.push(chunk);
  }

  /** The frames of one turn go out in one write. */
  #write(frame: Framed<Sent>, body?: Uint8Array): void {
    if (!this.#isCorked) {
      this.#isCorked = true;
      this.output.cork();
      process.nextTick(() => {
        this.#isCorked = false;
        this.output.uncork();
      });
    }
    for (const part of frameParts(frame, body)) this.output.write(part);
  }

  async send(message: Sent, items: unknown[] = [], body?: Uint8Array): Promise<void> {
    let at = 0;
    for (; at + itemsInFrame < items.length; at += itemsInFrame) {
      this.#write({ id: message.id, items: items.slice(at, at + itemsInFrame) });
      if (isSliceOver()) await nextTurn();
    }
    this.#write({ message, items: items.slice(at) }, body);
  }
}
