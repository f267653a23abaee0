// One run of one script. The thread is started before the script is known, and is never used again.

import { EventEmitter } from "node:events";
import { runInThisContext } from "node:vm";
import { CodeModeError, isErrorCode } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { once } from "../../core/once.js";
import { clip } from "../../core/text.js";
import { pack } from "../../core/values.js";
import { Calls } from "../../sdk/calls.js";
import type { View } from "../../sdk/host.js";
import { ReadTally } from "../exclusive/read-tally.js";
import {
  idleBeatMs,
  type Programs,
  type ResetMessage,
  type RunMessage,
  type ScriptFailure,
  scriptName,
} from "../protocol.js";
import { listen, note, ownFile, sendCall } from "./channel.js";
import { captureConsole } from "./console.js";
import { format } from "./format.js";
import { installGlobals, scriptFile } from "./globals.js";
import { addGroupBy } from "./group-by.js";
import { rememberEnvironment } from "./node/first-environment.js";
import { contextOf, gateNode } from "./parts.js";
import { saveState } from "./state.js";
import { halt, send, sendWithNext } from "./write.js";

/** A script's last expression comes back through `last`, which says whether it is worth showing. */
type Script = (last: (value: unknown, isAssignment?: boolean) => unknown) => Promise<unknown>;

const maxMessageChars = 1_000_000;

function failureOf(thrown: unknown): ScriptFailure {
  if (!(thrown instanceof Error))
    return { code: "SCRIPT", message: clip(`the script threw ${format(thrown)}`, maxMessageChars) };
  const { code, hint, name, message, stack, cause } = thrown as Error & { code?: unknown; hint?: unknown };
  return {
    code: isErrorCode(code) && !code.startsWith("ERR_") ? code : "SCRIPT",
    name: clip(String(name), 100),
    message: clip(`${message}${cause === undefined ? "" : ` (cause: ${format(cause)})`}`, maxMessageChars),
    hint: typeof hint === "string" ? clip(hint, 1_000) : undefined,
    stack: String(stack).slice(-20_000),
  };
}

const isHandle = (value: unknown): boolean =>
  value instanceof EventEmitter || typeof (value as { unref?: unknown } | null)?.unref === "function";
const isAllUndefined = (value: unknown): boolean =>
  Array.isArray(value) && value.length > 0 && value.every((item) => item === undefined);

function sendValue(value: unknown, isShown: boolean): void {
  if (value === undefined) return;
  if (isShown) sendWithNext({ type: "display" }, Buffer.from(format(value)).subarray(0, limits.resultBytes));
  let data: Buffer | undefined;
  try {
    data = pack(value);
  } catch (error) {
    note(`The return value could not be passed on as data: ${format(error)}`);
  }
  if (data && data.length <= limits.resultBytes) sendWithNext({ type: "result" }, data);
  else if (data)
    note(
      `The return value is larger than the limit of ${inMiB(limits.resultBytes)}, so only its start is kept, as text.`,
    );
}

/**
 * Each way from a script to Node's own modules starts at one of these names; `state` may hold a function that has one.
 * The gate on them words refusals and prompts. What a script can reach without it is bounded by the runner's mounts.
 */
const reachesNode =
  /\$mport|\b(require|process|fetch|crypto|global|globalThis|self|eval|Function|constructor|state|Bun)\b/;
/** A run that follows hard on the last is better served by a free processor than by a rehearsal. */
const rehearsalDelayMs = 20;

// What does not depend on the script is made before it comes, if there is time. Its view is filled in then.
const view = {} as View;
const calls = new Calls();
const context = once(() => contextOf({ view, send: sendCall, note }, calls));
const output = captureConsole();
const { unhandled } = calls;
let inputs: string[] = [];
let reads: ReadTally | undefined;
let hasScript = false;
let isGated = false;

const beat = (): void => send({ type: "idle" });

function gateOnce(): void {
  if (!isGated) gateNode(context());
  isGated = true;
}

async function prepare(programs?: Programs): Promise<void> {
  if (hasScript) return;
  gateOnce();
  // Without a script these steps of a run have no effect, except that they get compiled.
  rememberEnvironment();
  clearInterval(setInterval(beat, idleBeatMs));
  sendValue(undefined, false);
  output.flush();
  saveState();
  const { rehearse } = await import("./rehearsal.js");
  await rehearse({ ownFile, programs, isOver: () => hasScript, holdRun: (work) => calls.track(work) });
}

function onTurn({ programs }: ResetMessage): void {
  send({ type: "ready" });
  const tell = (error?: Error): void => send({ type: "ignored", during: "rehearsing", error: String(error?.stack) });
  setTimeout(() => prepare(programs).catch(tell), rehearsalDelayMs);
}

function tallyReads(): ReadTally {
  const tally = new ReadTally();
  context().onRead = (path, text) => tally.add(path, text);
  return tally;
}

function finish(failure?: ScriptFailure): never {
  output.flush();
  try {
    saveState();
  } catch (error) {
    note(`state was not kept: ${format(error)}`);
  }
  if (reads) sendWithNext({ type: "reads" }, reads.pack());
  send({ type: "done", failure });
  return halt();
}

function exit(code: unknown = process.exitCode): never {
  if (Number(code ?? 0) === 0) return finish();
  return finish(
    failureOf(
      new CodeModeError("SCRIPT", `the script exited with code ${code}.`, "Throw an error that says why, or return."),
    ),
  );
}

/** A rejection may yet be awaited, so it fails the run only if it is still unhandled at the end. */
function watchRejection(reason: unknown, promise: Promise<unknown>): void {
  unhandled.set(promise, reason);
  // Bun has no "rejectionHandled" in a worker, but `await` and `then` both look at a promise's constructor.
  const get = (): PromiseConstructor => {
    unhandled.delete(promise);
    return Promise;
  };
  Object.defineProperty(promise, "constructor", { get });
}

/** It is called before the script comes, and so is compiled by then. */
async function run(coming: Promise<RunMessage>): Promise<never> {
  const message = await coming;
  hasScript = true;
  Object.assign(view, message.view);
  inputs = message.inputs;
  if (message.tellsReads) reads = tallyReads();
  output.allow(message.maxConsoleBytes);
  setInterval(beat, idleBeatMs);
  try {
    if (!isGated && reachesNode.test(message.code)) gateOnce();
    process.env.TMPDIR = view.tmp;
    process.argv[1] = scriptFile(view);
    rememberEnvironment();
    const script: Script = runInThisContext(message.code, { filename: scriptName });
    let [isLast, isShown] = [false, true];
    const value = await script((last, isAssignment) => {
      [isLast, isShown] = [true, !isAssignment];
      return last;
    });
    await calls.pending.drained();
    for (const reason of unhandled.values()) throw reason;
    // `setTimeout(…)` and `await Promise.all(writes)` have values, but a script that ends with one means nothing by it.
    if (!isLast || !isHandle(value)) sendValue(value, isShown && !(isLast && isAllUndefined(value)));
  } catch (error) {
    return finish(failureOf(error));
  }
  return exit();
}

Error.stackTraceLimit = 20;
addGroupBy();
installGlobals({ view, calls, context, inputs: () => inputs }, globalThis);
process.exit = exit;
process.on("uncaughtException", (error) => finish(failureOf(error)));
process.on("unhandledRejection", watchRejection);
void run(new Promise((resolve) => listen({ onTurn, onRun: resolve })));
