// The host's side: git's state is watched from a run's first git command on, and only while commands are running.
// What a person commits while the script does something else is then not taken for the run's.

import { ignoring } from "../../core/trace.js";
import { runsGit } from "../../policy/shell-syntax.js";

export interface GitWindowSetup {
  /** Starts a stretch of watching, and ends any earlier one. In an indirect one no command is git. */
  start(isIndirect: boolean): Promise<void>;
  stop(): Promise<void>;
  /** Whether any command, or anything that one started, is running. */
  isCommandRunning(): Promise<boolean>;
}

/** Commands that follow each other more closely than this share one reading before and one after. */
const pauseMs = 100;

/** A command that names a file in `.git`, such as a hook, counts as git. */
const kindOf = (command: string): "git" | "other" => (runsGit(command) || /\.git\/\w/.test(command) ? "git" : "other");

export class GitWindow {
  #hasSeenGit = false;
  #stretch: { isIndirect: boolean; started: Promise<void> } | undefined;
  /** How many commands are starting or running. */
  readonly #open = { git: 0, other: 0 };
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly setup: GitWindowSetup) {}

  async beforeCommand(command: string): Promise<void> {
    this.#cancelStop();
    this.#open[kindOf(command)]++;
    this.#hasSeenGit ||= this.#open.git > 0;
    if (this.#hasSeenGit) await this.#watch();
  }

  #watch(): Promise<void> {
    const isIndirect = this.#open.git === 0;
    if (this.#stretch?.isIndirect !== isIndirect) this.#stretch = { isIndirect, started: this.setup.start(isIndirect) };
    return this.#stretch.started;
  }

  afterCommand(command: string): void {
    this.#open[kindOf(command)]--;
    if (!this.#stretch) return;
    const failed = ignoring("recording git's state");
    if (this.#open.git + this.#open.other > 0) return void this.#watch().catch(failed);
    const stop = async (): Promise<void> => {
      const hasLeftProcesses = await this.setup.isCommandRunning();
      if (this.#timer !== timer) return;
      if (hasLeftProcesses) return this.#watch();
      this.#stretch = undefined;
      await this.setup.stop();
    };
    const timer = setTimeout(() => stop().catch(failed), pauseMs).unref();
    this.#timer = timer;
  }

  /** Counts what `work` does as a git command's, in a run that has had one. */
  async during<T>(work: () => T): Promise<T> {
    if (!this.#hasSeenGit) return work();
    await this.beforeCommand("git").catch(ignoring("reading git's state"));
    try {
      return work();
    } finally {
      this.afterCommand("git");
    }
  }

  /** At the run's end the writer stops by itself. */
  close(): void {
    this.#cancelStop();
    this.#stretch = undefined;
  }

  #cancelStop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
