// The runner's main thread. It keeps a fresh worker ready and passes it the host's messages, so it never runs a script.
import { writeSync } from "node:fs";
import { dirname, join } from "node:path";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { FrameReader } from "../../core/frames.js";
import { memoryFd, type ResetMessage, type ToRunner } from "../protocol.js";
import { send } from "./write.js";

export type Delivery = [message: ToRunner, body: Uint8Array][];
export interface WorkerData {
  port: MessagePort;
  /** Counts deliveries, for a worker that waits in a synchronous call. */
  delivered: Int32Array;
  /** The folder that has our bundles. */
  bundles: string;
}
interface Started extends Pick<WorkerData, "port" | "delivered"> {
  worker: Worker;
}

const bundles = dirname(process.argv[1] ?? "");
/** A body above this size is handed over to the worker, and a smaller one is copied. */
const largeBody = 1024 * 1024;
const memoryReportMs = 10;

let current: Started | undefined;
/** Resolves once every earlier worker has gone. */
let ending = Promise.resolve();
let batch: Delivery = [];
let reportsMemory = false;
let reporter: NodeJS.Timeout | undefined;

/** This thread is free however busy the script is. It has a pipe of its own, or it could cut into the worker's frames. */
function reportMemory(): void {
  const baseline = process.memoryUsage.rss();
  reporter = setInterval(() => {
    try {
      writeSync(memoryFd, Float64Array.of(process.memoryUsage.rss() - baseline));
    } catch {
      // The pipe is full or closed. The next report makes up for this one, and so does the host's own listing.
    }
  }, memoryReportMs);
}

function start(heapMb: number): Started {
  const { port1, port2 } = new MessageChannel();
  const delivered = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(join(bundles, "boot.cjs"), {
    workerData: { port: port2, delivered, bundles } satisfies WorkerData,
    transferList: [port2],
    resourceLimits: { maxOldGenerationSizeMb: heapMb },
  });
  const crashed = (message: string, isMemory = false): void => {
    if (current?.worker === worker) send({ type: "crashed", isMemory, message });
  };
  worker.on("error", (error: NodeJS.ErrnoException) =>
    crashed(String(error), error?.code === "ERR_WORKER_OUT_OF_MEMORY"),
  );
  worker.on("exit", (code) => crashed(`its worker exited with code ${code}`));
  return { worker, port: port1, delivered };
}

function endWorker(): void {
  clearInterval(reporter);
  current?.port.close();
  ending = Promise.all([ending, current?.worker.terminate()]).then(() => {});
  current = undefined;
}

/** The next worker starts while the old one ends, and is told of the reset only once that has gone. */
async function reset(message: ResetMessage): Promise<void> {
  endWorker();
  reportsMemory = message.reportsMemory === true;
  const next = start(message.heapMb);
  current = next;
  await ending;
  if (current === next) post(next, [[message, new Uint8Array()]]);
}

function post({ port, delivered }: Started, delivery: Delivery): void {
  const large = delivery.map(([, body]) => body).filter((body) => body.length > largeBody);
  port.postMessage(delivery, [...new Set(large.map((body) => body.buffer as ArrayBuffer))]);
  Atomics.add(delivered, 0, 1);
  Atomics.notify(delivered, 0);
}

const reader = new FrameReader({ head: Infinity, body: Infinity }, (head, body) => {
  const message = head as ToRunner;
  if (message.type === "run" && reportsMemory) reportMemory();
  if (message.type === "reset") void reset(message);
  else if (message.type === "end") endWorker();
  else batch.push([message, body.length > largeBody ? body : new Uint8Array(body)]);
});

function deliver(chunk: Buffer): void {
  reader.push(chunk);
  if (batch.length > 0 && current) post(current, batch);
  batch = [];
}

// The pipe closes when the host dies. A plain exit would wait for a worker that is stuck in a system call.
const die = (): void => void process.kill(process.pid, "SIGKILL");
process.stdin.on("data", deliver).on("end", die).on("error", die);
