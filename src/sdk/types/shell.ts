/** Runs Bash (PowerShell on Windows). A failing command gives a note, and throws only with `check`. */
export interface Shell {
  (command: string, options?: ShellOptions): Promise<CommandResult>;
  /** As a template tag: each value becomes one quoted word, an array several. */
  (parts: TemplateStringsArray, ...values: unknown[]): Promise<CommandResult>;
  /** A shell with these defaults. */
  (options: ShellOptions): Shell;
  exec(command: string, options?: ShellOptions): Promise<CommandResult>;
}
export interface ShellOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Standard input, which is otherwise empty. */
  input?: string;
  /** Milliseconds. The default and the most is nearly all that the run has left; 60,000 in `createSdk`. */
  timeout?: number;
  /** Throw when the exit code is not 0. On by default inside a transaction. */
  check?: boolean;
  /** Bytes to keep from the two ends of each stream. Default 32 MiB. */
  maxBuffer?: number;
}
export interface CommandResult {
  command: string;
  ok: boolean;
  stdout: string;
  stderr: string;
  /** 124 for a timeout, 128 + n for signal n. */
  exitCode: number;
  durationMs: number;
  timedOut: boolean;
  truncated: boolean;
}
