// A patch as models and programs write it. `diff` reads the files' headers; its hunks need true counts, so those are read here.
import { parsePatch } from "diff";
import { CodeModeError, invalid } from "../../../core/errors.js";
import { clip } from "../../../core/text.js";

export interface HunkLine {
  sign: " " | "-" | "+";
  text: string;
  hasCr: boolean;
  /** "\ No newline at end of file" follows it. */
  lacksBreak?: boolean;
}

export interface Hunk {
  lines: HunkLine[];
  /** The old line that its header names. */
  line?: number;
  /** The texts after @@: lines that come before it, outermost first. */
  anchors: string[];
  isAtEnd?: boolean;
}

export interface FilePatch {
  /** A new file has no `from`, and a deleted one no `to`. */
  from?: string;
  to?: string;
  /** What two different names mean. `diff -u` compares two files, of which one is to be patched. */
  relation?: "rename" | "copy" | "comparison";
  isExecutable?: boolean;
  isGit?: boolean;
  /** In the "*** Begin Patch" form, lines that are added with no context go at the end. */
  appends?: boolean;
  hunks: Hunk[];
}

const formHint = 'Start each file with "--- a/path" and "+++ b/path", or with "*** Update File: path".';
const envelopeHeader = /^\*\*\* (Add|Update|Delete) File: *(.*\S)/;
const firstHeader = /^([ \t]*)(?:diff |--- |\*\*\* (?:Begin Patch|\w+ File:)).*?(\r?)$/m;
const gitHeader = /^(index|(old|new|new file|deleted file) mode|(dis)?similarity index|(rename|copy) (from|to)) /;
/** What other programs print between files, and what ends a patch. */
const interlude = /^(From [0-9a-f]{40} |commit [0-9a-f]{7}|Only in |diff |Index: |={20}|\*\*\* (Begin|End) Patch)/;

/** Without the indentation or the CRLF that the whole patch may have been given. */
function linesOf(diff: string): string[] {
  const text = diff.replace(/^\ufeff/, "");
  const [, indent = "", cr] = firstHeader.exec(text) ?? [];
  const lines = text.split(cr ? /\r?\n/ : "\n");
  if (lines.at(-1)?.trim() === "") lines.pop();
  return lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
}

function unsupported(what: string): CodeModeError {
  return new CodeModeError("UNSUPPORTED", `the patch changes ${what}.`, 'Use bash("git apply", { input: diff }).');
}

/** Git can be set to write other prefixes than a/ and b/, or none, and `diff` then finds no names in this line. */
const withUsualPrefixes = (line: string): string =>
  line
    .replace(/^diff --git ("?)(.+) \1\2$/, "diff --git $1a/$2 $1b/$2")
    .replace(/^diff --git ("?)[ciwo]\/(.+) \1[ciwo]\/\2$/, "diff --git $1a/$2 $1b/$2");

function fromHeaders(headers: string[]): FilePatch {
  const [parsed] = parsePatch(headers.map(withUsualPrefixes).join("\n"));
  const { oldFileName, newFileName, oldHeader, newHeader, oldMode, newMode, isCreate, isDelete } = parsed ?? {};
  if (!parsed || !oldFileName || !newFileName) throw invalid(`${clip(headers[0] ?? "", 100)} names no file.`, formHint);
  if (headers.some((line) => /^(index \S+|.* mode) 1[26]0000$/.test(line)))
    throw unsupported(`a link or a submodule, ${newFileName}`);
  // `diff -N` dates a missing file at the epoch.
  const isMissing = (name: string, date = ""): boolean => name === "/dev/null" || /^19(70-01-01|69-12-31)/.test(date);
  const from = isCreate || isMissing(oldFileName, oldHeader) ? undefined : oldFileName;
  const to = isDelete || isMissing(newFileName, newHeader) ? undefined : newFileName;
  const hasMnemonics = /^diff --git "?([ciwo])\/.* "?(?!\1)[ciwo]\//.test(headers[0] ?? "");
  const hasPrefixes = hasMnemonics || ((from ?? "a/").startsWith("a/") && (to ?? "b/").startsWith("b/"));
  const cut = hasPrefixes ? 2 : 0;
  return {
    from: from?.slice(cut),
    to: to?.slice(cut),
    relation: parsed.isCopy ? "copy" : oldHeader ? "comparison" : "rename",
    isGit: parsed.isGit,
    isExecutable: newMode && newMode !== oldMode ? newMode.endsWith("755") : undefined,
    hunks: [],
  };
}

class PatchReader {
  readonly files: FilePatch[] = [];
  /** What the lines now being read belong to. Between files there may be prose. */
  #file: FilePatch | undefined;
  #hunk: Hunk | undefined;
  /** Empty lines are context that has lost its space, unless nothing follows them in the hunk. */
  #blanks = 0;
  #at = 0;

  constructor(private readonly lines: string[]) {
    while (this.#at < lines.length) this.#readNext();
  }

  #line(ahead = 0): string {
    return this.lines[this.#at + ahead] ?? "";
  }

  #open(file: FilePatch | undefined): void {
    if (file) this.files.push(file);
    this.#file = file;
    this.#hunk = undefined;
    this.#blanks = 0;
  }

  /** In a hunk, a removed "-- a" before an added "++ b" looks the same. */
  #isAtNames(): boolean {
    if (!this.#line().startsWith("--- ") || !this.#line(1).startsWith("+++ ")) return false;
    if (this.#file?.appends) return false;
    return !this.#hunk || this.#line(2).startsWith("@@") || /^--- (a\/|\/dev\/null)/.test(this.#line());
  }

  #readHeaders(): void {
    const start = this.#at;
    if (this.#line().startsWith("diff --git ")) {
      do this.#at++;
      while (gitHeader.test(this.#line()));
    }
    const mayHaveNames = this.#at === start || this.#line(1).startsWith("+++ ");
    if (mayHaveNames && this.#line().startsWith("--- ")) this.#at += 2;
    this.#open(fromHeaders(this.lines.slice(start, this.#at)));
  }

  #isInterlude(): boolean {
    const line = this.#line();
    const isSignature = line === "-- " && /^\d+\.\d+/.test(this.#line(1));
    if (isSignature || interlude.test(line)) return true;
    if (!line.startsWith("```")) return false;
    const next = this.lines.slice(this.#at + 1).find((each) => /^([-+@]|diff |\*\*\* )/.test(each));
    return next === undefined || /^(--- |diff |\*\*\* )/.test(next);
  }

  #readNext(): void {
    const line = this.#line();
    if (line.startsWith("diff --git ") || this.#isAtNames()) {
      this.#readHeaders();
      return;
    }
    if (/^(GIT binary patch|Binary files .* differ)/.test(line))
      throw unsupported(`a binary file, ${this.#file?.to ?? this.#file?.from ?? line}`);
    const [, action, path] = envelopeHeader.exec(line) ?? [];
    if (action) {
      const from = action === "Add" ? undefined : path;
      this.#open({ from, to: action === "Delete" ? undefined : path, relation: "rename", appends: true, hunks: [] });
    } else if (this.#isInterlude()) {
      this.#open(undefined);
    } else if (this.#file) {
      this.#readBody(this.#file, line);
    } else if (line.startsWith("@@")) {
      throw invalid(`the hunk at line ${this.#at + 1} of the patch belongs to no file.`, formHint);
    }
    this.#at++;
  }

  #startHunk(file: FilePatch): Hunk {
    this.#hunk = { lines: [], anchors: [] };
    this.#blanks = 0;
    file.hunks.push(this.#hunk);
    return this.#hunk;
  }

  #readHunkHeader(file: FilePatch, line: string): void {
    const hunk = this.#hunk?.lines.length === 0 ? this.#hunk : this.#startHunk(file);
    const number = /^@@ *-(\d+)/.exec(line)?.[1];
    if (number) hunk.line = Number(number);
    const anchor = line
      .replace(/^@@(\s*(-\S*\s+\+\S*|\.\.\.)?\s*@@|\s*-\d.*)?/, "")
      .replace(/@@\s*$/, "")
      .trim();
    if (anchor) hunk.anchors.push(anchor);
  }

  #readBody(file: FilePatch, line: string): void {
    const sign = line[0];
    const last = this.#hunk?.lines.at(-1);
    if (line === "" || line === "\r") {
      this.#blanks++;
    } else if (line.startsWith("@@")) {
      this.#readHunkHeader(file, line);
    } else if (line.startsWith("*** Move to:")) {
      file.to = line.slice("*** Move to:".length).trim();
    } else if (line.startsWith("*** End of File") && this.#hunk) {
      this.#hunk.isAtEnd = true;
    } else if (line.startsWith("\\ ") && last) {
      last.lacksBreak = true;
    } else if (sign === " " || sign === "-" || sign === "+") {
      const { lines } = this.#hunk ?? this.#startHunk(file);
      const blank: HunkLine = { sign: file.from === undefined ? "+" : " ", text: "", hasCr: false };
      for (; this.#blanks > 0; this.#blanks--) lines.push({ ...blank });
      const hasCr = line.endsWith("\r");
      lines.push({ sign, text: line.slice(1, hasCr ? -1 : undefined), hasCr });
    } else {
      throw invalid(
        `${file.to ?? file.from}: line ${this.#at + 1} of the patch has no sign: ${JSON.stringify(clip(line, 100))}.`,
        'Start each line of a hunk with " ", "-" or "+".',
      );
    }
  }
}

/** A patch that was cut short would otherwise be applied as far as it goes. */
function refuseUnended(lines: string[]): void {
  const last = lines.findLast((line) => /^\*\*\* (Begin|End) Patch/.test(line));
  if (!last?.startsWith("*** Begin")) return;
  throw invalid(
    'the patch has no "*** End Patch", so it may have been cut short.',
    "Send the whole patch, with that as its last line.",
  );
}

export function parseDiff(diff: string): FilePatch[] {
  const lines = linesOf(diff);
  refuseUnended(lines);
  const { files } = new PatchReader(lines);
  if (files.length === 0)
    throw invalid(diff.trim() ? "the text names no file to patch." : "the patch is empty.", formHint);
  for (const file of files) {
    file.hunks = file.hunks.filter(({ lines }) => lines.length > 0);
    const hasChange = file.hunks.some(({ lines }) => lines.some(({ sign }) => sign !== " "));
    if (!hasChange && file.from === file.to && file.isExecutable === undefined)
      throw invalid(`${file.from}: the patch has no change for it.`, 'Mark lines with "-" and "+".');
  }
  return files;
}
