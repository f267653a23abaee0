// The worker's end of the channel: the `Host` that the SDK sees.
import { receiveMessageOnPort, workerData } from "node:worker_threads";
import { CodeModeError, fromFailure } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { clip } from "../../core/text.js";
import { type AllOperations, encodeFrame, liftData, type RunMessage } from "../protocol.js";
import type { Delivery, WorkerData } from "./main.js";
import { send, writeFrame } from "./write.js";

export type Name = keyof AllOperations;
type Settle = (failure: Error | undefined, value?: unknown) => void;

export const { port, delivered, ownFile } = workerData as WorkerData;
const open = new Map<number, Settle>();
/** Calls beyond the host's limit wait here, in order. */
const heldBack: { id: number; frame: Buffer; settle: Settle }[] = [];
let nextHeld = 0;
let lastId = 0;
let onRun: (message: RunMessage) => void = () => {};

function receive(delivery: Delivery): void {
  for (const [message, data] of delivery) {
    if (message.type === "run") onRun(message);
    if (message.type !== "reply") continue;
    const { id, failure, value, hasData } = message;
    open.get(id)?.(failure && fromFailure(failure), hasData ? { ...(value as object), data } : value);
    open.delete(id);
  }
  for (let next = heldBack[nextHeld]; next && open.size < limits.openCalls; next = heldBack[nextHeld]) {
    delete heldBack[nextHeld++];
    open.set(next.id, next.settle);
    writeFrame(next.frame);
  }
}

function start(name: Name, request: unknown, settle: Settle, mayWait: boolean): void {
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
    { type: "call", id, name, request: value, hasData, isSync: mayWait ? undefined : true },
    body,
  );
  if (frame.readUInt32LE(0) > limits.messageBytes) {
    throw new CodeModeError(
      "LIMIT",
      `the limit for a call's arguments is ${inMiB(limits.messageBytes)}.`,
      "Put the data in a file.",
    );
  }
  if (mayWait && (open.size >= limits.openCalls || nextHeld < heldBack.length)) {
    heldBack.push({ id, frame, settle });
    return;
  }
  open.set(id, settle);
  writeFrame(frame);
}

export function call<N extends Name>(name: N, request: AllOperations[N][0]): Promise<AllOperations[N][1]> {
  return new Promise((resolve, reject) => {
    start(name, request, (failure, value) => (failure ? reject(failure) : resolve(value as AllOperations[N][1])), true);
  });
}

export function callSync<N extends Name>(name: N, request: AllOperations[N][0]): AllOperations[N][1] {
  let outcome: Parameters<Settle> | undefined;
  start(name, request, (...settled) => (outcome = settled), false);
  while (!outcome) {
    const seen = Atomics.load(delivered, 0);
    const waiting = receiveMessageOnPort(port);
    if (waiting) receive(waiting.message);
    else Atomics.wait(delivered, 0, seen);
  }
  if (outcome[0]) throw outcome[0];
  return outcome[1] as AllOperations[N][1];
}

const noted = new Set<string>();
export function note(text: string): void {
  if (noted.has(text) || noted.size >= limits.countedNotes) return;
  noted.add(text);
  send({ type: "note" }, Buffer.from(clip(text, limits.noteChars)));
}

/** Tells the host that this worker can take its one run. */
export function listen(handler: (message: RunMessage) => void): void {
  onRun = handler;
  port.on("message", receive);
  send({ type: "ready" });
}
