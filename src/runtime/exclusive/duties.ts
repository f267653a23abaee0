/** A formatter of the user's. `$FILE` in its command stands for the file's absolute path. */
export interface Formatter {
  name: string;
  command: string[];
  environment: Record<string, string>;
  /** With their dots. */
  extensions: string[];
}

export interface Formatting {
  formatters: Formatter[];
  /** Whether a file is done once one formatter has succeeded on it. */
  stopsAtFirst: boolean;
}

/** Given to a run whose agent has no file tools of the host's. The run then does what the host does around those. */
export interface ExclusiveDuties extends Formatting {
  /** The AGENTS.md files that the model has been told of. The run adds to it. */
  pointedOut: Set<string>;
}
