// The worker's end of the channel: the `Connection` that the SDK sees.

import { receiveMessageOnPort, workerData } from "node:worker_threads";
import { CodeModeError, cancelledError, fromFailure } from "../../core/errors.js";
import { encodeFrame } from "../../core/frames.js";
import { inMiB, limits } from "../../core/limits.js";
import { clip } from "../../core/text.js";
import type { CallEnvelope } from "../../sdk/host.js";
import type { InputOf, Operation, OutputOf } from "../../sdk/operation.js";
import { liftData, type ResetMessage, type RunMessage } from "../protocol.js";
import type { Booted } from "./boot.js";
import type { Delivery } from "./main.js";
import { send, writeFrame } from "./write.js";

type Settle = (failure: Error | undefined, value?: unknown) => void;
interface Listener {
  /** The previous worker has ended, so this one may report that it is ready. */
  onTurn(message: ResetMessage): void;
  onRun(message: RunMessage): void;
}

export const { port, delivered, importModule } = workerData as Booted;
const open = new Map<number, Settle>();
/** Calls beyond the host's limit wait here, in order. */
const queued = new Map<number, { frame: Buffer; settle: Settle }>();
let lastId = 0;
let listener: Listener | undefined;

function receive(delivery: Delivery): void {
  for (const [message, data] of delivery) {
    if (message.type === "reset") listener?.onTurn(message);
    if (message.type === "run") listener?.onRun(message);
    if (message.type !== "reply") continue;
    const { id, failure, value, hasData } = message;
    open.get(id)?.(failure && fromFailure(failure), hasData ? { ...(value as object), data } : value);
    open.delete(id);
  }
  for (const [id, { frame, settle }] of queued) {
    if (open.size >= limits.openCalls) break;
    queued.delete(id);
    open.set(id, settle);
    writeFrame(frame);
  }
}

/** Returns the call's id. */
function start(name: string, request: unknown, envelope: CallEnvelope, settle: Settle, mayWait: boolean): number {
  const { workspace, transaction } = envelope;
  const { value, hasData, body } = liftData(request);
  if (body && body.length > limits.fileBytes) {
    throw new CodeModeError(
      "LIMIT",
      `the limit for one file or message is ${inMiB(limits.fileBytes)}.`,
      "Send it in parts.",
    );
  }
  const id = ++lastId;
  const frame = encodeFrame(
    { type: "call", id, name, request: value, hasData, workspace, transaction, isSync: mayWait ? undefined : true },
    body,
  );
  if (frame.readUInt32LE(0) > limits.messageBytes) {
    throw new CodeModeError(
      "LIMIT",
      `the limit for a call's arguments is ${inMiB(limits.messageBytes)}.`,
      "Put the data in a file.",
    );
  }
  if (mayWait && (open.size >= limits.openCalls || queued.size > 0)) {
    queued.set(id, { frame, settle });
    return id;
  }
  open.set(id, settle);
  writeFrame(frame);
  return id;
}

/** The host answers a cancelled call once it has stopped. One that was never sent ends here. */
function cancel(id: number): void {
  const unsent = queued.get(id);
  queued.delete(id);
  if (unsent) unsent.settle(cancelledError());
  else send({ type: "cancel", id });
}

export function sendCall(name: string, request: unknown, envelope: CallEnvelope): Promise<unknown> {
  const { signal } = envelope;
  if (signal?.aborted) return Promise.reject(cancelledError());
  return new Promise((resolve, reject) => {
    const onAbort = (): void => cancel(id);
    const settle: Settle = (failure, value) => {
      signal?.removeEventListener("abort", onAbort);
      if (failure) reject(failure);
      else resolve(value);
    };
    const id = start(name, request, envelope, settle, true);
    signal?.addEventListener("abort", onAbort);
  });
}

export function callSync<Declared extends Operation>(
  operation: Declared,
  input: InputOf<Declared>,
  envelope: Omit<CallEnvelope, "signal"> = {},
): OutputOf<Declared> {
  let reply: Parameters<Settle> | undefined;
  start(operation.name, input, envelope, (...settled) => (reply = settled), false);
  while (!reply) {
    const seen = Atomics.load(delivered, 0);
    const waiting = receiveMessageOnPort(port);
    if (waiting) receive(waiting.message);
    else Atomics.wait(delivered, 0, seen);
  }
  if (reply[0]) throw reply[0];
  return reply[1] as OutputOf<Declared>;
}

const noted = new Set<string>();
export function note(text: string): void {
  if (noted.has(text) || noted.size >= limits.countedNotes) return;
  noted.add(text);
  send({ type: "note" }, Buffer.from(clip(text, limits.noteChars)));
}

export function listen(given: Listener): void {
  listener = given;
  port.on("message", receive);
}
