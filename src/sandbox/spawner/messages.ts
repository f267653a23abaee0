/** The first frame to a spawner: the environment of every command. It is sent, so that no process list shows it. */
export interface SpawnerSetup {
  baseEnv: Record<string, string>;
}

/** A frame whose body is the command's standard input. */
export interface SpawnRequest {
  id: number;
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
  timeout?: number;
  /** In the place of `timeout`: a time by `Date.now()`. */
  deadline?: number;
  maxBuffer: number;
  /** The output goes, as it comes, to the spawner's own standard error. */
  streams?: boolean;
  /** The end of the output is sent as it grows. */
  tails?: boolean;
}

/** A frame whose body is the end of what the command with this id has printed so far, on either stream. */
export interface SpawnTail {
  tailOf: number;
}

/** A frame whose body is standard output, then standard error from byte `split`. */
export interface SpawnReply {
  id: number;
  exitCode: number;
  split: number;
  timedOut: boolean;
  truncated: boolean;
  /** The system's code, when the program could not start. */
  startError?: string;
}

/** Kills the processes of the command with this id. */
export interface SpawnCancel {
  cancel: number;
}
