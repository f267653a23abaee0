// From glob patterns to the places that must be scanned.

import { homedir } from "node:os";
import { isAbsolute, posix, resolve, sep } from "node:path";
import fastGlob from "fast-glob";
import picomatch from "picomatch";
import { relativeTo, withSlashes } from "../core/paths.js";
import { spelled } from "../core/spelling.js";
import type { Searcher } from "./request.js";

export interface SearchPlace {
  /** Absolute. */
  path: string;
  /** Takes a name from `path`. */
  matches(name: string): boolean;
  /** Takes an absolute path. */
  excludes?(path: string): boolean;
  /** The names that the patterns spell out. An ignored place is searched if it is among them. */
  named: Set<string>;
  /** Those of `named` that come after a wildcard. */
  spelled: string[];
  extensions?: string[];
  depth?: number;
}

/** The absolute path as its disk spells it, with ~ as the home folder. */
export function locate({ view }: Pick<Searcher, "view">, path: string, from = view.directory): string {
  if (/^~(\/|$)/.test(withSlashes(path))) return spelled(resolve(view.home ?? homedir(), `.${path.slice(1)}`));
  return spelled(resolve(from, path));
}

/** On Windows a backslash separates folders, except in a pair that escapes brackets, as in `app/\[id\]`. */
export function patternWithSlashes(pattern: string): string {
  if (sep === "/") return pattern;
  return pattern.replace(/(\\[[({][^\\/]*\\[\])}])|\\/g, (_, escaped?: string) => escaped ?? "/");
}

const isNegated = (pattern: string): boolean => pattern.startsWith("!") && !pattern.startsWith("!(");
export const positives = (patterns: string[]): string[] => patterns.filter((pattern) => !isNegated(pattern));
export const negatives = (patterns: string[]): string[] =>
  patterns.filter(isNegated).map((pattern) => pattern.slice(1));

const withLiteralBrackets = (pattern: string): string => pattern.replace(/(?<![\\@!?*+])[[(]|(?<!\\)[\])]/g, "\\$&");
const hasBrackets = (pattern: string): boolean => /[[(]/.test(pattern);
const unescaped = (pattern: string): string => pattern.replace(/\\(.)/g, "$1");
const isMagic = (segment: string): boolean => /[*?[({]/.test(segment.replace(/\\./g, ""));
const expandBraces = (pattern: string): string[] => fastGlob.generateTasks(pattern).flatMap((task) => task.positive);

function matcher(patterns: string[]): (name: string) => boolean {
  const takesItself = patterns.includes("");
  if (patterns.some((pattern) => pattern === "**" || pattern === "**/*")) return (name) => name !== "" || takesItself;
  const endings = patterns.map((pattern) => /^\*\*\/\*(\.\w+)$/.exec(pattern)?.[1]);
  // The commonest pattern of all needs no regular expression.
  if (endings.every((ending) => ending !== undefined)) return (name) => endings.some((ending) => name.endsWith(ending));
  // Folders such as [id] and (group) are common, so brackets also stand for themselves.
  const all = patterns.flatMap((pattern) => (hasBrackets(pattern) ? [pattern, withLiteralBrackets(pattern)] : pattern));
  const expressions = all
    .filter(Boolean)
    .map((pattern) => picomatch.makeRe(pattern, { dot: true, posix: true, flags: "s" }));
  return (name) => (name ? expressions.some((expression) => expression.test(name)) : takesItself);
}

/** Tells whether an absolute path, or a folder above it, fits one of the patterns. */
export function excluder(cwd: string, patterns: string[], anyDepth: string[]): ((path: string) => boolean) | undefined {
  const tidy = (pattern: string): string =>
    (isAbsolute(pattern) ? relativeTo(cwd, pattern) : pattern).replace(/^\.\/|\/$/g, "");
  const deep = anyDepth.map((pattern) => (pattern.slice(0, -1).includes("/") ? pattern : `**/${pattern}`));
  const all = [...patterns, ...deep].map(tidy).flatMap((pattern) => [pattern, `${pattern}/**`]);
  if (all.length === 0) return undefined;
  const matches = matcher(all);
  return (path) => {
    const name = relativeTo(cwd, path);
    return matches(name) || (name.startsWith("../") && matches(name.replace(/^(\.\.\/)+/, "")));
  };
}

function split(pattern: string): { base: string; rest: string[] } {
  const segments = posix
    .normalize(pattern)
    .replace(/(?<=.)\/$/, "")
    .split("/");
  const first = segments.findIndex(isMagic);
  const fixed = first < 0 ? segments.length : first;
  // Without the last slash, `C:` would mean that drive's current folder.
  const base = fixed ? `${segments.slice(0, fixed).join("/")}/` : ".";
  const share = sep !== "/" && pattern.startsWith("//") ? "/" : "";
  return { base: share + unescaped(base), rest: segments.slice(fixed) };
}

/** Where the bracketed folders exist, only they are meant. */
async function resolveBrackets(searcher: Searcher, cwd: string, pattern: string): Promise<string> {
  const literal = withLiteralBrackets(pattern);
  const { base } = split(literal);
  if (!hasBrackets(base)) return pattern;
  return (await searcher.exists(locate(searcher, base, cwd))) ? literal : pattern;
}

export async function placesFor(
  searcher: Searcher,
  cwd: string,
  patterns: string[],
  excludes: SearchPlace["excludes"],
): Promise<SearchPlace[]> {
  const groups = new Map<string, string[][]>();
  for (const pattern of patterns.flatMap((given) => (given.includes("{") ? expandBraces(given) : given))) {
    const { base, rest } = split(hasBrackets(pattern) ? await resolveBrackets(searcher, cwd, pattern) : pattern);
    const path = locate(searcher, base, cwd);
    groups.set(path, [...(groups.get(path) ?? []), rest]);
  }
  return Array.from(groups, ([path, rests]) => {
    const extensions = rests.map((rest) => /\.(\w+)$/.exec(rest.at(-1) ?? "")?.[1]);
    const spelledOut = rests
      .flat()
      .filter((segment) => !isMagic(segment))
      .map(unescaped);
    const way = withSlashes(relativeTo(searcher.view.worktree, path)).split("/");
    return {
      path,
      excludes,
      matches: matcher(rests.map((rest) => rest.join("/"))),
      named: new Set([...way, ...spelledOut].filter(Boolean)),
      spelled: spelledOut,
      depth: rests.flat().some((segment) => segment.includes("**"))
        ? undefined
        : Math.max(1, ...rests.map((rest) => rest.length)),
      extensions: extensions.every((extension) => extension !== undefined) ? [...new Set(extensions)] : undefined,
    };
  });
}
