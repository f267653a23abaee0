// The host's side: git's state is watched from a run's first git command on, and only while commands are running.
// What a person commits while the script does something else is then not taken for the run's.

import { ignoring } from "../../core/trace.js";
import { runsGit } from "../../policy/shell-syntax.js";

export interface GitWindowSetup {
  start(): Promise<void>;
  stop(): Promise<void>;
  /** Whether any command, or anything that one started, is running. */
  isCommandRunning(): Promise<boolean>;
}

/** Commands that follow each other more closely than this share one reading before and one after. */
const pauseMs = 100;

export class GitWindow {
  #hasSeenGit = false;
  #started: Promise<void> | undefined;
  #openCommands = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly setup: GitWindowSetup) {}

  async beforeCommand(command: string): Promise<void> {
    this.#cancelStop();
    this.#openCommands++;
    this.#hasSeenGit ||= runsGit(command);
    if (this.#hasSeenGit) this.#started ??= this.setup.start();
    await this.#started;
  }

  afterCommand(): void {
    this.#openCommands--;
    if (!this.#started || this.#openCommands > 0) return;
    const stop = async (): Promise<void> => {
      if ((await this.setup.isCommandRunning()) || this.#timer !== timer) return;
      this.#started = undefined;
      await this.setup.stop();
    };
    const timer = setTimeout(() => stop().catch(ignoring("recording git's state")), pauseMs).unref();
    this.#timer = timer;
  }

  /** At the run's end the writer stops by itself. */
  close(): void {
    this.#cancelStop();
    this.#started = undefined;
  }

  #cancelStop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
