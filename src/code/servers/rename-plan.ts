// What a rename works from, and what it decides before any text is changed.
import { basename, dirname } from "node:path";
import type { Span } from "../source.js";
import type { RenameRequest } from "./call.js";
import type { FilePosition, Inquiry } from "./inquiry.js";
import type { Occurrence } from "./rename-occurrences.js";
import type { Syntax, Syntaxes } from "./rename-syntax.js";

export interface Survey {
  inquiry: Inquiry;
  syntaxes: Syntaxes;
  request: RenameRequest;
  declared: Occurrence;
  /** Of the old name, in every file of the server's that has it. */
  occurrences: Occurrence[];
  /** The server's files that may pass the name on by a wildcard. */
  wildcards: string[];
}

/** An edit that no server proposes. It replaces the old name, or with `isInsertion` adds to the text. */
export interface OwnEdit extends FilePosition {
  textFor(newName: string): string;
  isInsertion?: boolean;
}

export class Plan {
  /** Where the server is asked to rename. */
  readonly seeds: FilePosition[] = [];
  readonly edits: OwnEdit[] = [];
  /** The exports that the server must not follow. It is shown a text of the same length in place of each. */
  readonly hidden: { path: string; statement: string; shownAs: string }[] = [];
  /** The modules that re-export the name. */
  readonly reexporters = new Set<string>();
  /** Uses on untyped values, which are renamed because nothing else is known to have the name. */
  readonly inferred: Occurrence[] = [];
  /** What is left as it is, though nothing proves it to be something else. */
  readonly doubtful: Occurrence[] = [];
  /** Where `exports.name = …` keeps the old name: for keepExports, or because an untyped value may be that module. */
  readonly keptExports: Occurrence[] = [];
  /** Files that the rename could break though they lack the name. */
  readonly dependents = new Set<string>();
  keepsExports = false;

  /** The files to which a line is added. */
  get grownFiles(): string[] {
    return this.edits.filter(({ isInsertion }) => isInsertion).map(({ path }) => path);
  }

  rename({ path, position }: FilePosition, textFor = (newName: string): string => newName): void {
    this.edits.push({ path, position, textFor });
  }
}

/** Why a rename cannot be made right. `reason` follows the place, and is not shown if the read rules withhold that file. */
export class Refusal extends Error {
  constructor(
    readonly at: FilePosition,
    readonly reason: string,
    readonly hint: string,
    /** Another new name would do. */
    readonly isClash = false,
  ) {
    super(reason);
  }
}

export const chooseAnother = "Choose another name.";
export const byText = "If every use of the word is meant, use replace().";

/** The last part of the path by which a module is imported. It takes a file or an import's own path. */
export function moduleNameOf(path: string): string {
  const stem = basename(path).replace(/(\.d)?\.([cm]?[jt]sx?|pyi?)$/, "");
  return stem === "index" || stem === "__init__" ? basename(dirname(path)) : stem;
}

/** Adds a line below the statement, with its indentation and its line end. */
export function lineAfter(syntax: Syntax, statement: Span, lineFor: (newName: string) => string): OwnEdit {
  const { text } = syntax;
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", statement.start) + 1))?.[0];
  const end = statement.end + text.slice(statement.end).search(/[\r\n]|$/);
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  return { ...syntax.at(end), textFor: (newName) => `${lineEnd}${indent}${lineFor(newName)}`, isInsertion: true };
}
