// What a host and a runner say to each other, in frames. A runner reads standard input and writes descriptor 3.

import type { Failure } from "../core/errors.js";
import type { CallEnvelope, View } from "../sdk/host.js";
import type { PieceHead } from "./pieces.js";

export const replyFd = 3;
/** A runner that is asked to writes here, as doubles, how many bytes it has gained in this run. */
export const memoryFd = 4;
export const idleBeatMs = 40;
/** The file name in a script's own stack frames. */
export const scriptName = "code-mode-script";

export interface RunMessage {
  type: "run";
  /** An expression whose value is the script as an async function. */
  code: string;
  view: View;
  inputs: string[];
  maxConsoleBytes: number;
  /** Whether to send a "reads" message at the end. */
  tellsReads?: boolean;
}

/** Ends the worker, if there is one, and makes the next one ready. */
export interface ResetMessage {
  type: "reset";
  heapMb: number;
  /** The host cannot measure the runner quickly. */
  reportsMemory?: boolean;
}

/** In a call and a reply, `data` travels as the frame's body, and `hasData` says that it was there. */
export type ToRunner =
  | RunMessage
  | { type: "reply"; id: number; value?: unknown; hasData?: boolean; failure?: Failure }
  | ResetMessage
  /** Ends the worker, and starts no other. */
  | { type: "end" };

export interface ScriptFailure extends Failure {
  /** The error's class, such as "TypeError". */
  name?: string;
  stack?: string;
}

export interface CallMessage extends Omit<CallEnvelope, "signal"> {
  type: "call";
  id: number;
  name: string;
  request: Record<string, unknown>;
  hasData?: boolean;
  isSync?: boolean;
}

export type FromRunner =
  /** With the resident bytes, if the runner `reportsMemory`. */
  | { type: "ready"; memory?: number }
  /** Sent at a steady pace while the event loop turns, so silence means that the script is computing. */
  | { type: "idle" }
  | CallMessage
  | { type: "cancel"; id: number }
  /** Each of these is its frame's body. */
  | { type: "note" | "state" | "result" | "reads" }
  | { type: "log" | "display"; pieces?: PieceHead[] }
  | { type: "done"; failure?: ScriptFailure }
  /** From the runner's main thread, when the worker has died. */
  | { type: "crashed"; isMemory: boolean; message: string };

/** Takes the bytes out of a request or a reply. */
export function liftData(value: unknown): { value: unknown; hasData?: true; body?: Uint8Array } {
  const data = (value as { data?: unknown } | null | undefined)?.data;
  return data instanceof Uint8Array
    ? { value: { ...(value as object), data: undefined }, hasData: true, body: data }
    : { value };
}
