import type { Fs } from "./fs.js";
import type { Search } from "./search.js";
import type { CommandResult, Shell } from "./shell.js";

/** The session's workspace under .agents/jobs. It is made when first needed, and git ignores it. */
export interface Job {
  /** Its absolute path. */
  dir(): Promise<string>;
  /** Stops its services, then removes it with its scripts and sandboxes. */
  cleanup(): Promise<void>;
}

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

/** Places to experiment that cannot change the project. They last as long as the job. A name is up to 64 of a-z, 0-9, _ and -. */
export interface Sandboxes {
  /** Gives the existing one if the name is taken. There is no network unless you ask. */
  create(name: string, options?: { network?: boolean }): Promise<Sandbox>;
  open(name: string): Promise<Sandbox>;
  list(): Promise<string[]>;
  delete(name: string): Promise<void>;
  /** A file or a folder, less .agents/jobs. `to` is the new path itself: copy(".", { sandbox: "trial", path: "app" }). */
  copy(from: Place, to: Place): Promise<void>;
}
/** A string is a path in the project. */
export type Place = string | { sandbox: string; path: string };
/** Relative paths start at /sandbox. That, /home and /tmp are writable; /workspace is the project, read-only. */
export interface Sandbox {
  name: string;
  bash: Shell;
  read: Fs["read"];
  write: Fs["write"];
  edit: Fs["edit"];
  glob: Search["glob"];
  grep: Search["grep"];
}
