import * as z from "zod/mini";
import { languages } from "../../code/languages.js";
import { filesAtOnce, patternChars } from "../../code/limits.js";
import type { Declaration, Definition, Diagnostic, Match, Name, Which } from "../../code/types.js";
import { bytes, natural, text, word } from "../../core/validate.js";
import type { Changed } from "../fs/contract.js";
import { operation, returns } from "../operation.js";
import type { Where } from "../search/contract.js";

export type { Declaration, Definition, Diagnostic, Match, Name, Which } from "../../code/types.js";

/** TypeScript, TSX, JavaScript, Python, Go, Rust, Java, C, C++, C#, Ruby and PHP, in the files that grep sees. Every change is all or none. */
export interface Code {
  /** Of a file or a folder; by default the project. What is declared inside a function is left out. */
  outline(path?: string): Promise<Declaration[]>;
  /** `text` starts with the doc comment and the decorators. `line` is the declaration's own. */
  definition(name: Name, options?: Which): Promise<Definition>;
  /**
   * What to read before changing these. Returned, it prints within one result's budget, and says what it left out.
   * It goes by names, with no language server. Of several names, one that is unknown or ambiguous is left out, with a note.
   */
  context(names: Name | Name[], options?: Which): Promise<Surroundings[]>;
  /**
   * Replaces all of `definition().text`, which the function gets. The new text is indented for its place.
   * "" removes it, with its comment and the blank lines that it leaves. Nothing changes if the result would not parse.
   */
  edit(name: Name, to: string | ((text: string) => string), options?: Which): Promise<Changed>;
  /** Puts an import where the file keeps them, after any header, docstring or directive. One that is there already changes nothing. JavaScript, TypeScript and Python. */
  addImport(paths: string | string[], statement: string): Promise<Changed>;
  /** A pattern is code, with $A for one node and $$$A for any number. Layout and the kind of quotes do not matter. */
  find(pattern: string, options?: CodeWhere): Promise<Match[]>;
  /**
   * `to` can use the pattern's $A and $$$A. A function that returns undefined leaves that match alone.
   * A match inside another is rewritten first. One that would lose something, such as `async` or a type, is left in `remaining`.
   */
  replace(
    pattern: string,
    to: string | ((match: Match) => string | undefined),
    options?: CodeWhere,
  ): Promise<Refactored>;
  /** The lines that use it, without the declaration. This and the next three ask a language server: built in for JavaScript and TypeScript, installed on first use for Python, else the user's gopls or rust-analyzer. */
  references(name: Name, options?: Which): Promise<Hit[]>;
  /** Follows imports, re-exports and overrides, and spares namesakes. It refuses a rename that would break something. */
  rename(name: Name, newName: string, options?: RenameOptions): Promise<Refactored>;
  /** Moves a file or a folder to the new path itself, and mends imports both ways. Not for Python or Go. */
  move(fromPath: string, toPath: string): Promise<Refactored>;
  /** Errors only, of files or folders. By default the whole project's; if fewer files were checked, a note says which. */
  diagnostics(files?: string | string[]): Promise<Diagnostic[]>;
}
export interface Surroundings {
  definition: Definition;
  /** What it uses from the project. */
  uses: Declaration[];
  /** The lines of code that name it. `within` names the definition that holds the line. */
  callers: (Hit & { within?: string })[];
  /** The tests that name it. */
  tests: Definition[];
}
export interface RenameOptions extends Which {
  /** A module that re-exports the name goes on exporting the old one, and its importers stay as they are. */
  keepExports?: boolean;
}
export interface CodeWhere extends Where {
  /** Such as "ts" (with .tsx) or "python". By default each file's own. */
  lang?: string;
}
export interface Hit {
  file: string;
  line: number;
  content: string;
  /** Other names for `file` and `content`. They are not enumerable. */
  path: string;
  text: string;
}
export interface Refactored extends Changed {
  /** The lines with the old name, the old path or the pattern's words that may need a look, most likely first. */
  remaining: Hit[];
  /** How many more lines have the name but mean something else, if any do. */
  unrelated?: number;
}

const language = z.enum(languages);

/** ast-grep is shown only the bytes that it is sent, which the script has read already. So neither needs a permission. */
export const codeOperations = {
  scan: operation({
    name: "code.scan",
    input: z.strictObject({
      rules: text,
      files: z.array(z.strictObject({ language, size: natural })).check(z.maxLength(filesAtOnce)),
      data: bytes,
    }),
    /** A line of JSON for each match. */
    output: returns<{ data: Uint8Array }>(),
    needs: () => [],
    keepsFolders: true,
    reach: "files",
  }),
  tree: operation({
    name: "code.tree",
    input: z.strictObject({ language, pattern: word.check(z.maxLength(2 * patternChars)) }),
    /** The pattern's syntax tree, as ast-grep prints it. */
    output: returns<string>(),
    needs: () => [],
    keepsFolders: true,
    reach: "files",
  }),
};
