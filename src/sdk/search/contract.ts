import * as z from "zod/mini";
import type { Definition } from "../../code/types.js";
import { flag, natural, positive, text, word, words } from "../../core/validate.js";
import { maySearch } from "../../policy/needs.js";
import { skippedPlaces } from "../../search/names.js";
import type { ScanAnswer } from "../../search/request.js";
import type { Capped } from "../capped.js";
import { operation, returns } from "../operation.js";

/** Both see dot files, and pass over node_modules, .git, dist, .agents/jobs and untracked files that git ignores, unless you name them. */
export interface Search {
  /** Sorted paths: the first 1,000 unless `maxResults` (Infinity works) says otherwise. */
  glob(patterns: string | string[], options?: GlobOptions): Promise<Capped<string>>;
  /** The files that have a match, sorted. */
  grep(query: string | RegExp, options: GrepOptions & { filesOnly: true }): Promise<Capped<string>>;
  /**
   * Each match with the function, method, type or test block around it, and its doc comment. Returned, each block prints once,
   * as raw text; a very long one as its signature and the lines near the matches. A match outside any has `before` and `after`.
   */
  grep(query: string | RegExp, options: GrepOptions & { context: "definition" }): Promise<Capped<DefinitionMatch>>;
  /** Every matching line, by file and line. A string is literal; a RegExp is JavaScript's. */
  grep(query: string | RegExp, options?: GrepOptions): Promise<Capped<GrepMatch>>;
}
export interface GlobOptions {
  cwd?: string;
  ignore?: string | string[];
  gitignore?: boolean;
  maxResults?: number;
  directoriesOnly?: boolean;
}
/** The files that a search sees. */
export interface Where {
  /** Files or folders. */
  path?: string | string[];
  /** One with no slash, such as "*.ts", matches at any depth. */
  glob?: string | string[];
  /** Another name for `glob`. */
  include?: string | string[];
  ignore?: string | string[];
  gitignore?: boolean;
}
export interface GrepOptions extends Where {
  /** A match may span lines, and ^ and $ still fit each line. A pattern that has \n implies it. */
  multiline?: boolean;
  filesOnly?: boolean;
  caseInsensitive?: boolean;
  /** Lines to give in `before` and `after`. */
  context?: number | "definition";
  maxResults?: number;
  /** Longer lines are clipped around the match. Default 2,000. */
  maxLineLength?: number;
}
export interface GrepMatch {
  file: string;
  line: number;
  /** With `multiline`: the match's last line. `content` then has all of its lines. */
  endLine?: number;
  content: string;
  /** Other names for `file` and `content`. They are not enumerable. */
  path: string;
  text: string;
  before?: string[];
  after?: string[];
}
export interface DefinitionMatch extends GrepMatch {
  definition?: Definition;
}

/** `Where`, for the options of each call that takes it. */
export const whereShape = { path: words, glob: words, include: words, ignore: words, gitignore: flag };

export const searchOperations = {
  scan: operation({
    name: "search.scan",
    /** `ScanRequest` says what each field means. */
    input: z.strictObject({
      path: word,
      pattern: text,
      lines: z.optional(
        z.strictObject({ regex: text, ignoreCase: flag, context: natural, multiline: z.optional(flag) }),
      ),
      firstLineOnly: z.optional(flag),
      emptyFolders: z.optional(flag),
      gitignore: flag,
      skip: z.array(z.enum(skippedPlaces)),
      spelled: z.optional(z.array(text)),
      extensions: z.optional(z.array(text.check(z.regex(/^\w+$/)))),
      depth: z.optional(positive),
      isPeek: z.optional(flag),
    }),
    output: returns<ScanAnswer>(),
    needs: ({ path, lines, pattern }) => [maySearch(path, lines ? "grep" : "glob", pattern)],
    keepsFolders: true,
    reach: "files",
  }),
};
