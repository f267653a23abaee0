// What the engine's worker side needs from whoever calls it. It reads and parses only through these.
import type { Language } from "./languages.js";

export interface ScanRequest {
  /** ast-grep's rules, as YAML. */
  rules: string;
  /** The texts that follow one another in `data`. ast-grep names each by its index. */
  files: { language: Language; size: number }[];
  data: Uint8Array;
}

/** ast-grep, which runs in the host. */
export interface Parser {
  /** Resolves to a line of JSON for each match. */
  scan(request: ScanRequest): Promise<Buffer>;
  /** Resolves to the pattern's syntax tree, as ast-grep prints it. */
  printTree(language: Language, pattern: string): Promise<string>;
}

/** The files that one call is about, with the means to read and parse them. */
export interface Codebase extends Parser {
  /** The `path` and `lang` options of the call. */
  readonly scope: { path?: string | string[]; lang?: string };
  /** Finds the files of code that contain `word`, or all without one. Notes say what the search passed over. */
  search(word?: string): Promise<string[]>;
  /** Lists every file of code, and makes no notes. */
  list(): Promise<string[]>;
  isFile(path: string): Promise<boolean>;
  read(file: string, maxBytes: number): Promise<Buffer>;
  /** Adds a line to the run's result. */
  note(text: string): void;
}
