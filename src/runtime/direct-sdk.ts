import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { CodeModeError } from "../core/errors.js";
import type { Project } from "../core/project.js";
import { ignoring } from "../core/trace.js";
import { check, word } from "../core/validate.js";
import { type Authority, authorityOf } from "../policy/authority.js";
import { providerOf } from "../sdk/agent/provider.js";
import { contextOf } from "../sdk/context.js";
import { assembleSdk } from "../sdk/create.js";
import { followForks } from "../sdk/fork/following.js";
import { fsOperations } from "../sdk/fs/contract.js";
import type { CallEnvelope } from "../sdk/host.js";
import type { Sdk } from "../sdk/sdk.js";
import { mendingNotes, scriptUndoCall } from "../workspace/notes.js";
import { adviceOnDenial, adviceOnObstacle, adviceOnScratch } from "./developer-advice.js";
import { Dispatcher } from "./dispatcher.js";
import { hostOptionShape } from "./host-options.js";
import { OpenProject } from "./open-project.js";
import type { ServicesSetup } from "./run-services.js";
import { openSession, touchScratch } from "./scratch.js";
import type { DirectSdk, SdkOptions } from "./types.js";

const optionsSchema = z.extend(z.partial(z.strictObject({ ...hostOptionShape, sessionID: word })), { directory: word });

const onlyLooks = /^(fs\.(read|stat|list|history)|search\..*|transaction\.begin)$/;

/** Hears what a run would have as notes. */
type Listener = Pick<ServicesSetup, "note" | "warn" | "undoCall" | "onObstacle" | "onRedirect"> &
  Pick<Authority, "advise">;

/** The SDK in this process. */
export function openSdk(options: SdkOptions, listener: Listener, project?: Project): DirectSdk & Pick<Sdk, "image"> {
  check(optionsSchema, options, "options");
  const opened = new OpenProject(options, project);
  const session = openSession(opened.project, options.sessionID ?? `sdk-${randomUUID()}`);
  touchScratch(session);
  const agents = { provider: providerOf(options, session.id), models: options.models };
  let opening: Promise<Dispatcher> | undefined;
  let disposing: Promise<void> | undefined;

  async function open(): Promise<Dispatcher> {
    for (const run of await opened.tidy())
      for (const note of mendingNotes({ ...listener, project: opened.project }, run)) listener.warn(note);
    const { enforcer } = await opened.sandbox.confining();
    const authority = { ...authorityOf(options, session.id), advise: listener.advise };
    return new Dispatcher(opened, { ...listener, session, authority, enforcer, agents });
  }

  async function send(name: string, input: unknown, envelope: CallEnvelope): Promise<unknown> {
    if (disposing) throw new CodeModeError("ABORTED", "this SDK has been disposed.");
    opening ??= open();
    const answer = await (await opening).perform(name, input, envelope);
    // No run's journal tells this SDK's own changes from someone else's, so a read counts only up to the next of them.
    if (name === fsOperations.write.name) context.lastReads?.forget((input as { path: string }).path);
    else if (!onlyLooks.test(name)) context.lastReads?.clear();
    return typeof answer === "function" ? answer() : answer;
  }

  async function dispose(): Promise<void> {
    await (await opening?.catch(ignoring("opening the SDK, which its calls report")))?.finish();
    // Nobody can come back to a session that has no name.
    if (!options.sessionID) await opened.endSession(session);
    await opened.dispose();
  }

  const { directory, worktree } = opened.project;
  const view = { directory, worktree, tmp: session.tmp, sessionID: session.id, tools: opened.tools.names };
  const context = contextOf({ view, send, note: listener.note });
  const disposeOnce = (): Promise<void> => (disposing ??= dispose());
  const ending = { dispose: disposeOnce, [Symbol.asyncDispose]: disposeOnce };
  return followForks({ ...assembleSdk(context), state: {}, ...ending }, view, context.calls);
}

/** A program has no result to read notes in, so what it must not miss is a warning of the process, once. */
export function developerListener(): Listener {
  const said = new Set<string>();
  function warn(text: string): void {
    if (!said.has(text)) process.emitWarning(text, "CodeModeWarning");
    said.add(text);
  }
  return {
    note() {},
    warn,
    undoCall: scriptUndoCall,
    advise: adviceOnDenial,
    onObstacle(explanation) {
      const advice = adviceOnObstacle(explanation);
      warn(advice);
      return advice;
    },
    onRedirect: (path, real) => warn(adviceOnScratch(path, real)),
  };
}
