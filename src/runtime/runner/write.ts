import fs from "node:fs";
import { encodeFrame } from "../../core/frames.js";
import { sleepSync } from "../../core/sleep-sync.js";
import { type FromRunner, replyFd } from "../protocol.js";

// Taken before node:fs is put behind the gate.
const { writeSync } = fs;

/** Synchronous, so that a log is with the host before the script's next step can hang or die. */
export function writeFrame(frame: Buffer): void {
  for (let done = 0; done < frame.length; ) {
    try {
      done += writeSync(replyFd, frame, done);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      sleepSync(1);
    }
  }
}

const waiting: Buffer[] = [];

/** Queues a message to go out with the next `send`. Each write wakes the host, which may then take this thread's processor. */
export function sendWithNext(message: FromRunner, body?: Uint8Array): void {
  waiting.push(encodeFrame(message, body));
}

export function send(message: FromRunner, body?: Uint8Array): void {
  const frame = encodeFrame(message, body);
  writeFrame(waiting.length > 0 ? Buffer.concat([...waiting.splice(0), frame]) : frame);
}

/** Stops this thread until it is terminated, so that no timer of a finished script runs. */
export function halt(): never {
  for (;;) sleepSync(Infinity);
}
