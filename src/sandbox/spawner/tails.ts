// The end of a running command's output, for a person who is watching.

import type { ChildProcess } from "node:child_process";
import { encodeFrame } from "../../core/frames.js";
import type { SpawnTail } from "./messages.js";

export const tailBytes = 4_000;
const everyMs = 200;

/** However much the command prints, the host gets a few small frames a second. */
export function sendTails(id: number, child: ChildProcess): void {
  let tail = Buffer.alloc(0);
  let timer: NodeJS.Timeout | undefined;
  const send = (): void => {
    timer = undefined;
    process.stdout.write(encodeFrame({ tailOf: id } satisfies SpawnTail, tail));
  };
  const take = (chunk: Buffer): void => {
    tail = Buffer.concat([tail, chunk.subarray(-tailBytes)]).subarray(-tailBytes);
    timer ??= setTimeout(send, everyMs);
  };
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", take);
  child.on("exit", () => {
    for (const stream of [child.stdout, child.stderr]) stream?.off("data", take);
    clearTimeout(timer);
  });
}
