/// <reference lib="esnext.disposable" preserve="true" />

import type { LanguageServerOption } from "../code/servers/settings.js";
import type { ErrorCode } from "../core/errors.js";
import type { PermissionOptions } from "../policy/authority.js";
import type { CommandRecord } from "../sandbox/commands.js";
import type { SandboxOptions } from "../sandbox/plan.js";
import type { SubAgentOptions } from "../sdk/agent/provider.js";
import type { DbOptions } from "../sdk/db/contract.js";
import type { Image } from "../sdk/image/contract.js";
import type { Sdk } from "../sdk/sdk.js";
import type { ToolOptions } from "../sdk/tools/contract.js";
import type { Change } from "../workspace/journal/history.js";

/** What a model passes to the tool. */
export interface CodeModeToolArgs {
  /** TypeScript or JavaScript, with top-level `await`, `return` and `import`. */
  code: string;
  /** Texts that reach the script as `inputs`, with no escaping needed. */
  inputs?: string[];
  /** A line that tells the person watching what this run is for. */
  description?: string;
  /** Milliseconds, not counting waits for a person. Default 60,000. */
  timeout?: number;
  /** How much the script's process may grow. Default 768. */
  maxMemoryDeltaMb?: number;
  /** Default 150. */
  maxOutputLines?: number;
}

export interface RunOptions extends Omit<CodeModeToolArgs, "code"> {
  /** Default "default". */
  sessionID?: string;
  /** The job workspace is named after it. Default: the session's id. */
  title?: string;
  signal?: AbortSignal;
  /** Called with each entry of `logs`, as the script prints it. */
  onLog?(line: string): void;
}

export type RunStatus = "ok" | "error" | "timeout" | "memory" | "aborted" | "denied";

export interface RunError {
  code: ErrorCode;
  message: string;
  /** Counted from 1, in the code as it was passed. */
  line?: number;
  column?: number;
  hint: string;
}

export interface RunResult<T = unknown> {
  runId: string;
  success: boolean;
  status: RunStatus;
  /** The whole report as one text, for a model. */
  output: string;
  /** One entry for each console call. */
  logs: string[];
  /** What the script returned. Nothing checks it against `T`, and a run that failed has none. */
  result: T;
  error?: RunError;
  notes: string[];
  changes: Change[];
  /** What it did to git's branches, tags, stashes, HEAD and index, in one line. */
  git?: string;
  commands: CommandRecord[];
  images: Image[];
  /** How many sub-agents it started. */
  agents: number;
  /** Whether the kernel confined the run, through bwrap, Landlock or Seatbelt. */
  confined: boolean;
  durationMs: number;
}

export interface HostOptions extends PermissionOptions, ToolOptions, SubAgentOptions, DbOptions {
  sandbox?: SandboxOptions;
  /** Language servers, in the shape of OpenCode's `lsp` setting. They go before those that are found by themselves. */
  lsp?: Record<string, LanguageServerOption>;
}

/** Less its functions, this is also the plugin's options and the command line's --config file. */
export interface Options extends HostOptions {
  /** Default 60,000 ms. */
  timeout?: number;
  /** The longest timeout that a call may ask for. Default 1,800,000 ms. */
  maxTimeout?: number;
  /** Default 768. */
  maxMemoryDeltaMb?: number;
  /** The most memory that a call may ask for. Default 4,096. */
  maxMemoryCeilingMb?: number;
  /** The script's heap on Node, scaled up when a call asks for more memory. Default 512. */
  maxHeapMb?: number;
  /** For all the commands of one run. Default: half of the machine's memory. */
  maxCommandMemoryMb?: number;
  /** Default 500,000. */
  maxConsoleBytes?: number;
  /** Default 150. */
  maxOutputLines?: number;
  /** Default 40,000. */
  maxOutputChars?: number;
  /** Sub-agents that one run may start. Default 50. */
  maxAgents?: number;
  /** Save `state` outside the project, for a later process to resume the session. Default true. */
  persistState?: boolean;
  /** The plugin only. Leaves all agents, or the named ones, `code_mode` in place of OpenCode's file, shell and MCP tools. Default false. */
  exclusive?: boolean | string[];
}

/** All that an agent framework needs. */
export interface CodeModeTool {
  name: "code_mode";
  description: string;
  /** The JSON Schema of `CodeModeToolArgs`. */
  inputSchema: { type: "object"; properties: Record<string, object>; required: string[] };
  /** Takes the model's arguments, and gives the run's `output`. It never rejects. */
  execute(args: unknown, options?: Pick<RunOptions, "sessionID" | "signal">): Promise<string>;
}

export interface CodeMode extends AsyncDisposable {
  /** Reports every failure in the result. A session's runs take turns; sessions run in parallel. */
  run<T = unknown>(code: string, options?: RunOptions): Promise<RunResult<T>>;
  /** The text to give a model as the tool's description. */
  readonly description: string;
  readonly tool: CodeModeTool;
  /** Erases the session's state and scratch folder, and stops what it has running. */
  endSession(sessionID: string): Promise<void>;
  /** Ends every process that this instance started. A program can exit without calling it. */
  dispose(): Promise<void>;
}

export type SdkOptions = HostOptions & {
  directory: string;
  /** Names the undo history, the scratch folder and the job. Default: a new one. */
  sessionID?: string;
};

export type DirectSdk = Omit<Sdk, "inputs" | "image"> &
  AsyncDisposable & {
    /** Ends the commands and services that it started. */
    dispose(): Promise<void>;
  };
