// One pass of ripgrep over one place. It runs in the worker where that can see the place, and else in the host.

import { join, sep } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { asBuffer } from "../core/frames.js";
import type { InputOf } from "../sdk/operation.js";
import type { searchOperations } from "../sdk/search/contract.js";
import type { FileView } from "../workspace/change-set/walk.js";
import { foldersOf, type SkippedPlace } from "./names.js";

export type ScanRequest = InputOf<typeof searchOperations.scan>;

/** How long to look through what a search leaves out, just to tell that a match is there. */
export const peekMs = 400;

/** Receives a file's name, from the scanned folder, and returns what receives its lines. A scanned file's name is "". */
export type Sink = (name: string) => ((lines: string[]) => void) | undefined;

export function ripgrepArguments(
  { lines, firstLineOnly, binary, gitignore, skip, globs = [], extensions, depth }: ScanRequest,
  { isGit, ignoreFile }: { isGit: boolean; ignoreFile?: string },
  file?: string,
): string[] {
  const ignoring = [...(isGit ? [] : ["--no-require-git"]), ...(ignoreFile ? ["--ignore-file", ignoreFile] : [])];
  return [
    ...["--no-config", "--hidden", "--null", "--no-ignore-dot", "--no-ignore-global", "--no-ignore-messages"],
    ...(gitignore ? ignoring : ["--no-ignore"]),
    ...globs.map((glob) => `--glob=${glob}`),
    ...skip.map((place) => `--glob=!**/${place}${place === "dist" ? "/" : ""}`),
    ...(extensions ? [...extensions.map((extension) => `--type-add=wanted:*.${extension}`), "--type=wanted"] : []),
    ...(lines
      ? ["--heading", "--with-filename", "--line-number", `--context=${lines.context}`, "--no-context-separator"]
      : ["--files"]),
    ...(lines ? [lines.ignoreCase ? "--ignore-case" : "--case-sensitive", `--regexp=${lines.regex}`] : []),
    ...(lines?.multiline ? ["--multiline"] : []),
    ...(depth ? [`--max-depth=${depth}`] : []),
    ...(firstLineOnly ? ["--max-count=1"] : []),
    // A file that was named is searched whatever it holds.
    ...(file || binary ? ["--text"] : lines ? ["--binary"] : []),
    ...["--", file ? `./${file}` : "."],
  ];
}

/** All that ripgrep prints of a file whose first match comes after a NUL byte. Its name has no NUL after it. */
const binaryRemark = /\.[\\/](.*?): (binary file matches) \(found "\\0" byte around offset \d+\)\n\n?/gsy;

/** Reads ripgrep's output: each name ends in NUL and, in a search, is followed by its lines and an empty one. */
export class ScanReader {
  readonly #decoder = new StringDecoder();
  #rest = "";
  #inFile = false;
  #lines: string[] = [];
  #onLines: ReturnType<Sink>;

  constructor(
    private readonly hasLines: boolean,
    private readonly sink: Sink,
    private readonly separator: string = sep,
  ) {}

  push(chunk: Uint8Array): void {
    const text = this.#decoder.write(asBuffer(chunk));
    for (let at = 0; ; ) {
      const end = text.indexOf(this.#inFile ? "\n" : "\0", at);
      if (end < 0) {
        this.#rest += text.slice(at);
        return;
      }
      const item = this.#rest + text.slice(at, end);
      this.#rest = "";
      at = end + 1;
      if (!this.#inFile) {
        this.#onLines = this.#open(this.#afterRemarks(item).slice(2));
        this.#inFile = this.hasLines;
      } else if (item) {
        this.#lines.push(item);
      } else {
        this.#endFile();
      }
    }
  }

  /** Call it after the last chunk. */
  end(): void {
    if (!this.#inFile) this.#afterRemarks(this.#rest);
    this.#endFile();
  }

  #open(name: string): ReturnType<Sink> {
    return this.sink(this.separator === "/" ? name : name.replaceAll(this.separator, "/"));
  }

  #afterRemarks(text: string): string {
    if (!this.hasLines || !text.includes("\n")) return text;
    let end = 0;
    for (const [whole, name = "", remark = ""] of text.matchAll(binaryRemark)) {
      this.#open(name)?.([remark]);
      end += whole.length;
    }
    return text.slice(end);
  }

  #endFile(): void {
    if (this.#inFile) this.#onLines?.(this.#lines);
    this.#inFile = false;
    this.#lines = [];
  }
}

/** What ripgrep cannot list. A folder that has files, but none among `files`, is ignored and stays out. */
export function emptyFolders(root: string, files: string[], skip: SkippedPlace[], view: FileView): string[] {
  const inUse = foldersOf(files).add("");
  const walk = (folder: string): string[] | undefined => {
    const found = inUse.has(folder) ? [] : [`${folder}/`];
    for (const [child, kind] of view.entriesIn(join(root, folder))) {
      const name = folder ? `${folder}/${child}` : child;
      const isSkipped = skip.some((place) => `/${name}`.endsWith(`/${place}`));
      const inner = kind === "folder" && !isSkipped ? walk(name) : undefined;
      if (!inner && !inUse.has(folder)) return undefined;
      for (const empty of inner ?? []) found.push(empty);
    }
    return found;
  };
  return walk("") ?? [];
}
