import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { CodeModeError } from "../core/errors.js";
import { check, word } from "../core/validate.js";
import { perform } from "../host/operations.js";
import { hostOptionShape } from "../host/options.js";
import { Scope } from "../host/scope.js";
import { openSession, touchScratch } from "../host/session.js";
import { Site } from "../host/site.js";
import type { HostOptions } from "../host/types.js";
import { authorityOf } from "../policy/authority.js";
import { contextOf } from "../sdk/context.js";
import { assembleSdk } from "../sdk/create.js";
import type { Host } from "../sdk/host.js";
import type { Sdk } from "../sdk/types/sdk.js";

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

/**
 * The SDK in this process, with no worker and no limits. Permissions and the commands' sandbox still apply,
 * and each change or transaction is one undo step.
 */
export function createSdk(options: SdkOptions): DirectSdk {
  check(optionsSchema, options, "options");
  const site = new Site(options);
  const session = openSession(site.project, options.sessionID ?? `sdk-${randomUUID()}`);
  touchScratch(session);
  site.tidy();
  let opening: Promise<Scope> | undefined;
  let disposing: Promise<void> | undefined;

  async function call(name: string, request: unknown): Promise<unknown> {
    if (disposing) throw new CodeModeError("ABORTED", "this SDK has been disposed.");
    opening ??= site.confining().then(({ bwrap }) => new Scope(site, session, authorityOf(options, session.id), bwrap));
    const answer = await perform(await opening, name, request);
    return typeof answer === "function" ? answer() : answer;
  }

  async function dispose(): Promise<void> {
    await (await opening?.catch(() => undefined))?.finish("ok");
    // Nobody can come back to a session that has no name.
    if (!options.sessionID) await site.endSession(session);
    await site.dispose();
  }

  const { directory, worktree } = site.project;
  const view = { directory, worktree, tmp: session.tmp, sessionID: session.id, tools: site.tools.names };
  const host = { view, call, note() {} } as Host;
  return { ...assembleSdk(contextOf(host)), state: {}, dispose: () => (disposing ??= dispose()) };
}
