// Request-and-reply between the host and a process of ours, over that process's standard input and output.
// A protocol is an interface of methods, each of which takes one object and returns one object, or nothing.

import type { Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Failure } from "../errors.js";
import { frameParts } from "../frames.js";
import { isSliceOver } from "../queues.js";

export type ArgumentsOf<Method> = Method extends (args: infer Args) => unknown ? Args : never;
export type ResultOf<Method> = Method extends (args: never) => infer Result ? Result : never;

/** An object as the other process gets it, where bytes are always a Buffer. */
export type Received<Fields> = { [Name in keyof Fields]: AsBuffer<Fields[Name]> };
type AsBuffer<Value> = Value extends Uint8Array ? Buffer : Value;

/** In each message, `id` is the request's. */
export type ToResponder = { type: "request"; id: number; method: string } | { type: "cancel"; id: number };
export type ToRequester =
  { type: "progress" | "result"; id: number } | { type: "failure"; id: number; failure: Failure };

/** A field that travels in frames of its own, ahead of its message: some items of a list, or else the frame's body. */
export interface Part {
  type: "part";
  id: number;
  field: string;
  items?: unknown[];
}

/** The head of a frame. A message has the `fields` that were not sent as parts. */
export type Head<Message> = Part | (Message & { fields?: object });

/** Few enough that making or reading one frame takes about a millisecond. */
const itemsInFrame = 500;

function writeFrame(output: Writable, head: object, body?: Uint8Array): void {
  // The frames of one turn go out in one write.
  if (output.writableCorked === 0) {
    output.cork();
    process.nextTick(() => output.uncork());
  }
  for (const piece of frameParts(head, body)) output.write(piece);
}

/**
 * Sends a message with its fields. Bytes travel outside JSON, and a long list goes in parts, between which the thread
 * does other work. Both hold only for the fields themselves, and not for what is nested in them.
 */
export async function sendMessage(output: Writable, message: ToResponder | ToRequester, fields = {}): Promise<void> {
  const { id } = message;
  const small: Record<string, unknown> = {};
  for (const [field, value] of Object.entries(fields)) {
    if (value instanceof Uint8Array) {
      writeFrame(output, { type: "part", id, field } satisfies Part, value);
    } else if (Array.isArray(value) && value.length > itemsInFrame) {
      for (let at = 0; at < value.length; at += itemsInFrame) {
        writeFrame(output, { type: "part", id, field, items: value.slice(at, at + itemsInFrame) } satisfies Part);
        if (isSliceOver()) await nextTurn();
      }
    } else {
      small[field] = value;
    }
  }
  writeFrame(output, { ...message, fields: small });
}

/** Collects the parts of one message until the message itself arrives. */
export class Parts {
  readonly #fields = new Map<string, unknown[] | Buffer>();

  add({ field, items }: Part, body: Buffer): void {
    const earlier = this.#fields.get(field);
    if (items && Array.isArray(earlier)) earlier.push(...items);
    else this.#fields.set(field, items ?? body);
  }

  /** All the fields of the message. */
  joinedWith(fields: object | undefined): object {
    return { ...fields, ...Object.fromEntries(this.#fields) };
  }
}
