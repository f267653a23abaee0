// One run of one script. The thread is started before the script is known, and is never used again.

import { EventEmitter } from "node:events";
import { runInThisContext } from "node:vm";
import { CodeModeError, isErrorCode } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { clip } from "../../core/text.js";
import { pack } from "../../core/values.js";
import { contextOf } from "../../sdk/context.js";
import type { View } from "../../sdk/host.js";
import { ReadTally } from "../exclusive/read-tally.js";
import { headsOf, textOf } from "../pieces.js";
import { idleBeatMs, type RunMessage, type ScriptFailure, scriptName } from "../protocol.js";
import { listen, note, sendCall } from "./channel.js";
import { captureConsole } from "./console.js";
import { format, formatPieces } from "./format.js";
import { readTexts } from "./format-texts.js";
import { installGlobals, scriptFile } from "./globals.js";
import { addGroupBy } from "./group-by.js";
import { rememberEnvironment } from "./node/environment.js";
import { gateNode } from "./node/gate.js";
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
  if (isShown) {
    const pieces = formatPieces(value);
    const text = Buffer.from(textOf(pieces)).subarray(0, limits.resultBytes);
    sendWithNext({ type: "display", pieces: headsOf(pieces) }, text);
  }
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

// All that does not depend on the script is made before it comes. The view is filled in then.
const view = {} as View;
const context = contextOf({ view, send: sendCall, note });
const { calls } = context;
const { unhandled } = calls;
const output = captureConsole();
let inputs: string[] = [];
let reads: ReadTally | undefined;
context.onRead = (path) => reads?.add(path);
calls.readTexts = readTexts;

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

async function run(message: RunMessage): Promise<never> {
  Object.assign(view, message.view);
  inputs = message.inputs;
  if (message.tellsReads) reads = new ReadTally();
  output.allow(message.maxConsoleBytes);
  setInterval(() => send({ type: "idle" }), idleBeatMs);
  try {
    process.env.TMPDIR = view.tmp;
    process.argv[1] = scriptFile(view);
    rememberEnvironment();
    const script: Script = runInThisContext(message.code, { filename: scriptName });
    let isLastExpression = false;
    let isShown = true;
    const value = await script((last, isAssignment) => {
      isLastExpression = true;
      isShown = !isAssignment;
      return last;
    });
    await calls.inFlight.drained();
    for (const reason of unhandled.values()) throw reason;
    // `setTimeout(…)` and `await Promise.all(writes)` have values, but a script that ends with one means nothing by it.
    if (isLastExpression && isAllUndefined(value)) isShown = false;
    if (!(isLastExpression && isHandle(value))) sendValue(value, isShown);
  } catch (error) {
    return finish(failureOf(error));
  }
  return exit();
}

Error.stackTraceLimit = 20;
addGroupBy();
installGlobals({ view, context, inputs: () => inputs });
gateNode(context);
process.exit = exit;
process.on("uncaughtException", (error) => finish(failureOf(error)));
process.on("unhandledRejection", watchRejection);
listen({
  onTurn: ({ reportsMemory }) => send({ type: "ready", memory: reportsMemory ? process.memoryUsage.rss() : undefined }),
  onRun: (message) => void run(message),
});
