import { codeModeOver } from "./library.js";
import { developerListener, openSdk } from "./runtime/direct-sdk.js";
import { Engine } from "./runtime/engine.js";
import type { CodeMode, DirectSdk, Options, SdkOptions } from "./runtime/types.js";
import type { Sdk } from "./sdk/sdk.js";

export type { LanguageServerOption } from "./code/servers/settings.js";
export { CodeModeError, type ErrorCode } from "./core/errors.js";
export type { Action, PermissionRequest } from "./policy/authority.js";
export type * from "./runtime/types.js";
export type { CommandRecord } from "./sandbox/commands.js";
export type { SandboxOptions } from "./sandbox/plan.js";
export type { AgentOptions } from "./sdk/agent/contract.js";
export type { AgentRequest, SubAgentOptions } from "./sdk/agent/provider.js";
export type { Capped } from "./sdk/capped.js";
export type * from "./sdk/code/contract.js";
export type * from "./sdk/db/contract.js";
export type * from "./sdk/fork/contract.js";
export type * from "./sdk/fs/contract.js";
export type * from "./sdk/git/contract.js";
export type * from "./sdk/image/contract.js";
export type * from "./sdk/job/contract.js";
export type * from "./sdk/memory/contract.js";
export type * from "./sdk/sandbox/contract.js";
export type * from "./sdk/scripts/contract.js";
export type * from "./sdk/sdk.js";
export type * from "./sdk/search/contract.js";
export type * from "./sdk/shell/contract.js";
export type * from "./sdk/tools/contract.js";
export type { Change } from "./workspace/journal/history.js";

/** Runs scripts in the project at `directory`. Bad options come back in each run's result. */
export function createCodeMode(options: Options & { directory: string }): CodeMode {
  const engine = new Engine(options);
  engine.warm();
  return codeModeOver(engine);
}

/**
 * The SDK in this process, with no worker and no limits. Permissions and the commands' sandbox still apply,
 * and each change or transaction is one undo step.
 */
export function createSdk(options: SdkOptions): DirectSdk {
  const sdk: DirectSdk & Partial<Pick<Sdk, "image">> = openSdk(options, developerListener());
  delete sdk.image;
  return sdk;
}
