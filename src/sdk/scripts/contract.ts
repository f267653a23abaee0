import * as z from "zod/mini";
import { environment, milliseconds, noInput, optionsOf, positive, text, word } from "../../core/validate.js";
import type { CommandReply } from "../../sandbox/commands.js";
import { operation, planned, returns } from "../operation.js";
import type { CommandResult } from "../shell/contract.js";

/** An npm project in the job, apart from the user's. An entry is a .mjs file that you write under `sourceRoot` and name from there: "task.mjs". */
export interface Scripts {
  project(): Promise<{ root: string; sourceRoot: string }>;
  /** Takes { name: version, range or tag }; with nothing, follows package.json. Afterwards `await import(name)` works here too. */
  install(dependencies?: Record<string, string>): Promise<InstallResult>;
  /** Runs an entry with Node, in `root`. `timeout` is in milliseconds, as for bash. */
  run(entry: string, options?: { argv?: string[]; timeout?: number }): Promise<CommandResult & { logPath: string }>;
  /** Processes that outlive the run, until they are stopped or the session ends. Linux only. */
  service: {
    /** Starts an entry, or { command } in the project. With `ready` it waits, and throws if the service exits first or the port is taken. */
    start(what: string | ServiceCommand, options?: ServiceOptions): Promise<Service>;
    /** `wait` is how many milliseconds to wait for it to exit. */
    status(id: string, options?: { wait?: number }): Promise<Service>;
    /** What it has printed since the last such call. */
    logs(id: string): Promise<string>;
    /** TERM, and KILL 3 seconds later. */
    stop(id: string): Promise<Service>;
    /** This session's, ended ones too. */
    list(): Promise<Service[]>;
  };
}
export interface InstallResult {
  changed: boolean;
  /** Only if npm had to run. */
  logPath?: string;
  dependencies: Dependency[];
}
export interface Dependency {
  name: string;
  requestedRange: string;
  /** "inherited": the `workspace` above the job already had a version that fits. */
  source: "local" | "inherited";
  version: string;
  path: string;
  workspace?: string;
}
export interface ServiceCommand {
  command: string;
  cwd?: string;
  env?: Record<string, string>;
}
export interface ServiceOptions {
  /** For an entry. */
  argv?: string[];
  /** Until `port` accepts on loopback and the output has shown the text `log`. A service that is not ready in time is stopped. */
  ready?: { port?: number; log?: string; timeout?: number };
}
export interface Service {
  id: string;
  running: boolean;
  exitCode: number | null;
  startedAt: string;
  logPath: string;
  /** The last 4,000 bytes of its output. */
  logTail: string;
}

const argv = z.array(text.check(z.regex(/^[^\0]*$/, "free of NUL characters")));

const ready = z.partial(
  z.strictObject({
    port: positive.check(z.maximum(65_535)),
    log: word.check(z.maxLength(1_000)),
    timeout: milliseconds,
  }),
);

export const serviceCommand = z.strictObject({ command: word, cwd: z.optional(word), env: z.optional(environment) });

export const scriptOperations = {
  project: operation({
    name: "scripts.project",
    input: noInput,
    output: returns<{ root: string; sourceRoot: string }>(),
    needs: () => [],
  }),
  install: operation({
    name: "scripts.install",
    input: z.strictObject({ dependencies: z.optional(z.record(z.string(), text)) }),
    output: returns<InstallResult>(),
    needs: planned,
  }),
  run: operation({
    name: "scripts.run",
    input: z.strictObject({ entry: word, options: optionsOf({ argv, timeout: milliseconds }) }),
    output: returns<CommandReply & { command: string; logPath: string }>(),
    needs: planned,
  }),
  startService: operation({
    name: "scripts.service.start",
    input: z.strictObject({
      what: z.union([word, serviceCommand], "an entry or a command"),
      options: optionsOf({ argv, ready }),
    }),
    output: returns<Service>(),
    needs: planned,
  }),
  serviceStatus: operation({
    name: "scripts.service.status",
    input: z.strictObject({ id: word, options: optionsOf({ wait: z.number().check(z.minimum(0)) }) }),
    output: returns<Service>(),
    needs: () => [],
  }),
  serviceLogs: operation({
    name: "scripts.service.logs",
    input: z.strictObject({ id: word }),
    output: returns<{ data: Uint8Array }>(),
    needs: () => [],
  }),
  stopService: operation({
    name: "scripts.service.stop",
    input: z.strictObject({ id: word }),
    output: returns<Service>(),
    needs: () => [],
  }),
  listServices: operation({
    name: "scripts.service.list",
    input: noInput,
    output: returns<Service[]>(),
    needs: () => [],
  }),
};
