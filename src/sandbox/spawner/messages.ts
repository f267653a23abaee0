// What a host asks of a spawner.

export interface SpawnRequest {
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
  timeout?: number;
  /** In the place of `timeout`: a time by `Date.now()`. */
  deadline?: number;
  /** How long its processes have between SIGTERM and SIGKILL, after a timeout or a cancel. */
  graceMs?: number;
  maxBuffer: number;
  /** The output goes, as it comes, to the spawner's own standard error. */
  streams?: boolean;
  /** The end of the output is reported as it grows. */
  tails?: boolean;
}

export interface SpawnProgress {
  /** The end of what the command has printed so far, on either stream. */
  tail: Buffer;
}

export interface SpawnOutcome {
  exitCode: number;
  /** Standard output, then standard error from byte `split`. */
  output: Buffer;
  split: number;
  timedOut: boolean;
  truncated: boolean;
  /** Something of its process group is still running. */
  hasLeftProcesses?: boolean;
  /** The system's code, when the program could not start. */
  startError?: string;
}

export interface SpawnerMethods {
  /** Comes first, with the environment of every command. That is sent, so that no process list shows it. */
  setUp(args: { baseEnv: Record<string, string> }): void;
  /** A cancel ends the command's processes, and the outcome then comes as usual. */
  run(args: SpawnRequest & { input?: Uint8Array }): SpawnOutcome;
}
