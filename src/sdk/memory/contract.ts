// It has no operation of its own: a memory is a file, under the same rules and the same undo as any other.

export interface Recollection {
  title: string;
  text: string;
  path: string;
}

/** Markdown files in .agents/memories/, for later sessions. */
export interface Memory {
  /** Gives the file's path. The same title replaces a memory, and fs.remove(path) forgets it. */
  learn(title: string, text: string): Promise<string>;
  /** Those that have any of the words, best first. Without words, all of them. */
  recall(words?: string): Promise<Recollection[]>;
}
