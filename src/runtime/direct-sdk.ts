import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { CodeModeError } from "../core/errors.js";
import { ignoring } from "../core/trace.js";
import { check, word } from "../core/validate.js";
import { authorityOf } from "../policy/authority.js";
import { contextOf } from "../sdk/context.js";
import { assembleSdk } from "../sdk/create.js";
import { followForks } from "../sdk/fork/client.js";
import type { CallEnvelope } from "../sdk/host.js";
import type { Sdk } from "../sdk/sdk.js";
import { repairNote, scriptUndoCall } from "../workspace/notes.js";
import type { DispatcherSetup } from "./dispatcher.js";
import { Dispatcher } from "./dispatcher.js";
import { hostOptionShape } from "./host-options.js";
import { OpenProject } from "./open-project.js";
import { openSession, touchScratch } from "./scratch.js";
import type { HostOptions } from "./types.js";

export type SdkOptions = HostOptions & {
  directory: string;
  /** Names the undo history, the scratch folder and the job. Default: a new one. */
  sessionID?: string;
};

export type DirectSdk = Omit<Sdk, "inputs" | "image"> & {
  /** Ends the commands and services that it started. */
  dispose(): Promise<void>;
};

const optionsSchema = z.extend(z.partial(z.strictObject({ ...hostOptionShape, sessionID: word })), { directory: word });

/** The SDK in this process. `listener` hears what a run would have as notes. */
export function openSdk(options: SdkOptions, listener: Pick<DispatcherSetup, "note" | "warn" | "undoCall">): DirectSdk {
  check(optionsSchema, options, "options");
  const held = new OpenProject(options);
  const session = openSession(held.project, options.sessionID ?? `sdk-${randomUUID()}`);
  touchScratch(session);
  let opening: Promise<Dispatcher> | undefined;
  let disposing: Promise<void> | undefined;

  async function open(): Promise<Dispatcher> {
    for (const { repair } of await held.tidy())
      if (repair) listener.warn(repairNote({ ...listener, project: held.project }, repair));
    const { bwrap } = await held.sandbox.confining();
    return new Dispatcher(held, { ...listener, session, authority: authorityOf(options, session.id), bwrap });
  }

  async function send(name: string, input: unknown, envelope: CallEnvelope): Promise<unknown> {
    if (disposing) throw new CodeModeError("ABORTED", "this SDK has been disposed.");
    opening ??= open();
    const answer = await (await opening).perform(name, input, envelope);
    return typeof answer === "function" ? answer() : answer;
  }

  async function dispose(): Promise<void> {
    await (await opening?.catch(ignoring("opening the SDK, which its calls report")))?.finish("ok");
    // Nobody can come back to a session that has no name.
    if (!options.sessionID) await held.endSession(session);
    await held.dispose();
  }

  const { directory, worktree } = held.project;
  const view = { directory, worktree, tmp: session.tmp, sessionID: session.id, tools: held.tools.names };
  const context = contextOf({ view, send, note: listener.note });
  return followForks({ ...assembleSdk(context), state: {}, dispose: () => (disposing ??= dispose()) }, context);
}

/**
 * The SDK in this process, with no worker and no limits. Permissions and the commands' sandbox still apply,
 * and each change or transaction is one undo step.
 */
export function createSdk(options: SdkOptions): DirectSdk {
  const warn = (text: string): void => process.emitWarning(text, "CodeModeWarning");
  return openSdk(options, { note() {}, warn, undoCall: scriptUndoCall });
}
