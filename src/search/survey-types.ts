// What the host tells a search about a folder, beside ripgrep's scan of it.

export interface Link {
  name: string;
  /** Only of what lies in the project and may be read. */
  kind?: "file" | "folder";
}

/** Names are from the folder. */
export interface Survey {
  /** Tracked files that an ignore rule matches. */
  ignoredTracked: string[];
  /** Folders such as dist that hold tracked files. */
  skipped: string[];
  /** Those that lead to something which the scan does not see. */
  links: Link[];
  /** What git ignores, where ripgrep would read the rules otherwise. A whole folder ends in a slash. */
  ignored?: string[];
}

export const nothingPassedOver: Survey = { ignoredTracked: [], skipped: [], links: [] };
