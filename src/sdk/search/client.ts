import { resolve } from "node:path";
import { CodeModeError, invalid, toFailure } from "../../core/errors.js";
import { defaults } from "../../core/limits.js";
import { relativeTo } from "../../core/paths.js";
import { clip } from "../../core/text.js";
import { cap, check, flag, natural, optionsOf, textOrRegExp, word, words } from "../../core/validate.js";
import type { Capped } from "../capped.js";
import { capped } from "../capped.js";
import type { Context } from "../context.js";
import { fsOperations } from "../fs/contract.js";
import type { GlobOptions, GrepMatch, GrepOptions, Search } from "./contract.js";
import { lineCollector } from "./lines.js";
import { excluder, placesFor } from "./places.js";
import { prefilter } from "./prefilter.js";
import { search, seesAny, type Walk } from "./walk.js";

const shared = { ignore: words, gitignore: flag, maxResults: cap };
const globOptions = optionsOf({ cwd: word, ...shared, directoriesOnly: flag });
const grepOptions = optionsOf({
  path: word,
  glob: words,
  ...shared,
  caseInsensitive: flag,
  context: natural,
  maxLineLength: cap,
});

const isNegated = (pattern: string): boolean => pattern.startsWith("!") && !pattern.startsWith("!(");
const positives = (patterns: string[]): string[] => patterns.filter((pattern) => !isNegated(pattern));
const negatives = (patterns: string[]): string[] => patterns.filter(isNegated).map((pattern) => pattern.slice(1));

/** Whether the folder or file that a search starts from is a file. Throws if it is missing. */
async function isFile({ host, local }: Context, path = "."): Promise<boolean> {
  if (resolve(host.view.directory, path) === host.view.directory) return false;
  const named = (error: unknown): never => {
    const { code, message, hint } = toFailure(error);
    throw new CodeModeError(
      code,
      `${path}: ${message}`,
      path.includes("*") ? "That option takes a folder. Put a pattern in glob." : hint,
    );
  };
  return (
    local.stat(path)?.isFile() ??
    (await host.call(fsOperations.stat, { path, follow: true }).catch(named)).kind !== "folder"
  );
}

async function glob(context: Context, given: string | string[], settings?: GlobOptions): Promise<Capped<string>> {
  const patterns = [check(words, given, "patterns")].flat();
  const options = check(globOptions, settings, "options") ?? {};
  const { maxResults = defaults.globResults, gitignore = true, ignore = [] } = options;
  const cwd = resolve(context.host.view.directory, options.cwd ?? ".");
  if (await isFile(context, options.cwd)) throw invalid("cwd is a file, not a folder.");
  const wanted = positives(patterns);
  const emptyFolders =
    options.directoriesOnly ?? (wanted.length > 0 && wanted.every((pattern) => pattern.endsWith("/")));
  const places = await placesFor(context, cwd, wanted);
  const found = await search<string>(
    context,
    {
      places,
      request: { pattern: patterns.join(" "), emptyFolders },
      gitignore,
      excludes: excluder(cwd, negatives(patterns), [ignore].flat()),
      collect: (file, files) => void files.push(file),
    },
    (file) => file,
  );
  const files = (places.length > 1 ? [...new Set(found)] : found).sort();
  const folder =
    files.length === 0 &&
    !emptyFolders &&
    wanted.find((pattern) => context.local.stat(resolve(cwd, pattern))?.isDirectory());
  if (folder) context.host.note(`glob gives files, and ${folder} is a folder: use ${folder}/** for what it holds.`);
  if (files.length <= maxResults) return capped(files, false);
  context.host.note(
    `glob found ${files.length} paths and returned the first ${maxResults}. maxResults: Infinity gives all.`,
  );
  return capped(files.slice(0, maxResults), true);
}

function finder(query: string | RegExp, ignoreCase: boolean): { find(line: string): number; regex: string } {
  if (typeof query === "string") {
    if (query.includes("\n"))
      throw invalid("grep matches within one line.", "Search for one line of it, then read the file.");
    const literal = ignoreCase && new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
    return {
      find: (line) => (literal ? line.search(literal) : line.indexOf(query)),
      regex: prefilter(query, ignoreCase),
    };
  }
  const expression = new RegExp(query, query.flags.replace(/[gi]/g, "") + (ignoreCase ? "i" : ""));
  return { find: (line) => line.search(expression), regex: prefilter(expression, ignoreCase) };
}

function whyNothing(query: string | RegExp): string | undefined {
  if (typeof query !== "string") {
    return /(?<!\^|\\)\\n/.test(query.source) ? "grep matches within one line, so \\n never matches." : undefined;
  }
  if (!/\w\|\w|\.[*+]|\\[bdsw.(]|^\^|\[.+\][*+]/.test(query)) return undefined;
  return `grep found nothing for the literal string ${JSON.stringify(clip(query, 80))}. For a regular expression, pass a RegExp.`;
}

async function grep(context: Context, query: string | RegExp, settings?: GrepOptions): Promise<Capped<GrepMatch>> {
  check(textOrRegExp, query, "query");
  const options = check(grepOptions, settings, "options") ?? {};
  const { maxResults = Infinity, gitignore = true, ignore = [], maxLineLength = defaults.grepLineLength } = options;
  const ignoreCase = options.caseInsensitive === true || (typeof query !== "string" && query.ignoreCase);
  const { find, regex } = finder(query, ignoreCase);
  const { host } = context;
  const start = resolve(host.view.directory, options.path ?? ".");
  const globs = [options.glob ?? []].flat();
  const anyDepth = (pattern: string): string => (pattern.includes("/") ? pattern : `**/${pattern}`);
  // With a path, a glob is as often written from the project as from that path.
  const prefix = `${relativeTo(host.view.directory, start)}/`;
  const fromStart = (pattern: string): string[] => [
    pattern,
    ...(pattern.startsWith(prefix) ? [pattern.slice(prefix.length)] : []),
  ];
  const wanted = positives(globs).length ? positives(globs).map(anyDepth).flatMap(fromStart) : ["**"];
  const isOneFile = await isFile(context, options.path);
  const fits = isOneFile ? excluder(host.view.directory, wanted, []) : undefined;
  const places = await placesFor(context, start, isOneFile ? (fits?.(start) ? ["."] : []) : wanted);
  const lineQuery = { find, context: options.context ?? 0, maxLineLength };
  const onBinary = (file: string): void =>
    host.note(`grep stopped at a NUL byte in ${file}. Give it as the path to search it all.`);
  const walk: Walk<GrepMatch> = {
    places,
    gitignore,
    excludes: excluder(
      isOneFile ? host.view.directory : start,
      [],
      [...negatives(globs), ...[ignore].flat()].flatMap(fromStart),
    ),
    request: {
      pattern: typeof query === "string" ? query : query.source,
      lines: { regex, ignoreCase, context: lineQuery.context },
    },
    collect: (file, matches) => lineCollector(lineQuery, file, matches, () => onBinary(file)),
  };
  const found = await search(context, walk, ({ file }) => file);
  found.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  const isNew = ({ file, line }: GrepMatch, index: number): boolean =>
    found[index - 1]?.line !== line || found[index - 1]?.file !== file;
  const matches = places.length > 1 ? found.filter(isNew) : found;
  const isEmpty = matches.length === 0 && globs.length > 0 && !(await seesAny(context, walk));
  const why = isEmpty
    ? `grep searched nothing: no file fits the glob ${globs.join(" ")}.`
    : matches.length === 0 && whyNothing(query);
  if (why) host.note(why);
  if (matches.length <= maxResults) return capped(matches, false);
  host.note(`grep found ${matches.length} lines and returned the first ${maxResults}, as maxResults says.`);
  return capped(matches.slice(0, maxResults), true);
}

export function createSearch(context: Context): Search {
  return {
    glob: context.calls.define("glob", (patterns, options) => glob(context, patterns, options)),
    grep: context.calls.define("grep", (query, options) => grep(context, query, options)),
  };
}
