// The runner's main thread. It keeps a fresh worker ready and passes it the host's messages, so it never runs a script.
import { dirname, join } from "node:path";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { FrameReader } from "../../core/frames.js";
import type { ToRunner } from "../protocol.js";
import { send } from "./write.js";

export type Delivery = [message: ToRunner, body: Uint8Array][];
export interface WorkerData {
  port: MessagePort;
  /** Counts deliveries, for a worker that waits in a synchronous call. */
  delivered: Int32Array;
  /** The runner's own bundle. */
  ownFile: string;
}

const ownFile = process.argv[1] ?? "";
const largeBody = 1024 * 1024;
let current: (WorkerData & { worker: Worker }) | undefined;
let batch: Delivery = [];

async function reset(heapMb: number): Promise<void> {
  const old = current;
  current = undefined;
  old?.port.close();
  await old?.worker.terminate();
  const { port1, port2 } = new MessageChannel();
  const delivered = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(join(dirname(ownFile), "worker.cjs"), {
    workerData: { port: port2, delivered, ownFile } satisfies WorkerData,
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
  current = { worker, port: port1, delivered, ownFile };
}

const reader = new FrameReader({ head: Infinity, body: Infinity }, (head, body) => {
  const message = head as ToRunner;
  if (message.type === "reset") void reset(message.heapMb);
  else batch.push([message, body.length > largeBody ? body : new Uint8Array(body)]);
});

function deliver(chunk: Buffer): void {
  reader.push(chunk);
  if (batch.length > 0 && current) {
    current.port.postMessage(batch, [
      ...new Set(
        batch
          .map(([, body]) => body)
          .filter((body) => body.length > largeBody)
          .map((body) => body.buffer as ArrayBuffer),
      ),
    ]);
    Atomics.add(current.delivered, 0, 1);
    Atomics.notify(current.delivered, 0);
  }
  batch = [];
}

// The pipe closes when the host dies. A plain exit would wait for a worker that is stuck in a system call.
const die = (): void => void process.kill(process.pid, "SIGKILL");
process.stdin.on("data", deliver).on("end", die).on("error", die);
