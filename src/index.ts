import { Engine } from "./runtime/engine.js";
import type { CodeMode, Options } from "./runtime/types.js";

export type { ErrorCode } from "./core/errors.js";
export type * from "./host/types.js";
export type { Action, PermissionRequest } from "./policy/authority.js";
export { createSdk, type DirectSdk, type SdkOptions } from "./runtime/direct-sdk.js";
export type * from "./runtime/types.js";
export type { SandboxOptions } from "./sandbox/plan.js";
export type * from "./sdk/types/common.js";
export type * from "./sdk/types/fs.js";
export type * from "./sdk/types/git.js";
export type * from "./sdk/types/jobs.js";
export type * from "./sdk/types/sdk.js";
export type * from "./sdk/types/search.js";
export type * from "./sdk/types/shell.js";

/** Runs scripts in the project at `directory`. Bad options come back in each run's result. */
export function createCodeMode(options: Options & { directory: string }): CodeMode {
  const engine = new Engine(options);
  engine.warm();
  return {
    run: async (code, runOptions) => (await engine.run(code, runOptions)).result,
    description: engine.description,
    endSession: (sessionID) => engine.endSession(sessionID),
    dispose: () => engine.dispose(),
  };
}
