// How a run ended, and the words for each ending that is not the script's own.
import { toFailure } from "../core/errors.js";
import { some } from "../core/text.js";
import { CompileError, type Position } from "./compile/transpile.js";
import type { RunSettings } from "./options.js";
import type { ScriptFailure } from "./protocol.js";
import type { RunStatus } from "./types.js";

export interface Verdict {
  status: RunStatus;
  failure?: ScriptFailure & { positions?: Position[] };
}

export const aborted: Verdict = {
  status: "aborted",
  failure: { code: "ABORTED", message: "the run was cancelled.", hint: "Do not run it again unless you are asked to." },
};

/** Engines give these no code of their own. */
const isOutOfMemory = ({ name, message }: ScriptFailure): boolean =>
  name === "RangeError" && /(Map|Set) maximum size exceeded|^Out of memory|allocation failed/.test(message);

export function finished(failure: ScriptFailure | undefined, settings: RunSettings): Verdict {
  if (!failure) return { status: "ok" };
  if (isOutOfMemory(failure)) return outOfMemory(settings);
  return { status: failure.code === "DENIED" ? "denied" : "error", failure };
}

/** A failure on the host's side, before or beside the script. */
export function failed(error: unknown): Verdict {
  const failure = {
    ...toFailure(error),
    ...(error instanceof CompileError && { name: error.name, positions: error.positions }),
  };
  return { status: failure.code === "DENIED" ? "denied" : failure.code === "ABORTED" ? "aborted" : "error", failure };
}

export function outOfMemory({ memoryMb, memoryCeilingMb, heapMb }: RunSettings, isHeap = false): Verdict {
  const more = Math.min(Math.ceil(memoryMb * 2), memoryCeilingMb);
  const hint = `Hold less at once: stream with fs.lines(), or work in batches.${more > memoryMb ? ` Or retry with maxMemoryDeltaMb: ${more}.` : ""}`;
  const message = `the script passed its memory budget of ${memoryMb} MB${isHeap ? `, of which ${heapMb} MB may be heap` : ""}.`;
  return { status: "memory", failure: { code: "LIMIT", message, hint } };
}

export function timedOut({ timeout, maxTimeout }: RunSettings, waitingOn: string[], isComputing: boolean): Verdict {
  const longer =
    timeout < maxTimeout ? `pass a larger timeout (at most ${maxTimeout})` : "split the work over several runs";
  let doing = "waiting on a timer or a promise, with no SDK call open";
  let hint = `Look for a promise that never settles, or ${longer}.`;
  if (isComputing) {
    doing = "computing";
    hint = `Look for a loop that never ends, or ${longer}.`;
  } else if (waitingOn.length > 0) {
    doing = `waiting on ${some(waitingOn, 3)}`;
    hint = `If it is only slow, ${longer}. A server belongs in scripts.service.start().`;
  }
  return {
    status: "timeout",
    failure: { code: "LIMIT", message: `the script was stopped after ${timeout} ms. It was ${doing}.`, hint },
  };
}

export function crashed(cause: string): Verdict {
  const hint =
    "Look for what can kill a process, such as process.kill or a native module. The next run gets a new one.";
  return { status: "error", failure: { code: "SCRIPT", message: `the script's process crashed: ${cause}.`, hint } };
}
