// The strings of a file that may be relative paths, and what each may be relative to.
import { extname } from "node:path";
import type { Span } from "../source.js";

/**
 * - "file": the language takes it from the file's folder, so it is a path even if nothing is there yet.
 * - "file if found": it is taken from the file's folder if it leads to something from there.
 * - "either": it may be taken from the file's folder or from the working folder.
 * - "unknown": nothing speaks for the file's folder.
 */
export type Base = "file" | "file if found" | "either" | "unknown";

/** A place that a script has worked out from its own: `up` folders above `path`. */
export interface Anchor {
  /** From the file's folder, or "" for the file itself. A move mends the strings that spell it, so it follows its target. */
  path: string;
  up: number;
  endsInSlash?: boolean;
}

export const ownFolder: Anchor = { path: "", up: 1 };

export interface PathLiteral extends Span {
  /** What it is relative to, if that is not the file's folder. */
  anchor?: Anchor;
  path: string;
  base: Base;
  /** Whether it may leave out an extension or `index`, as an import does. */
  isModule: boolean;
  /** What stands between its parts, if that is not a slash, as in `join(__dirname, "..", "data")`. */
  separator?: string;
}

export interface Literals {
  paths: PathLiteral[];
  /** The offsets at which the file uses its own folder, with no literal to say for what. */
  ownFolderUses: number[];
}

export const startsWithDots = (path: string): boolean => /^\.\.?(\/|$)/.test(path);

/** The path that a string starts with, less a query or a fragment. A URL or an absolute path has none. */
export function literalAt(start: number, text: string, base: Base, isModule: boolean): PathLiteral[] {
  const path = text.replace(/[?#].*/s, "");
  if (path === "" || /^(\/|[\w+.-]+:)|[\\\n\0]/.test(path)) return [];
  return [{ start, end: start + path.length, path, base, isModule }];
}

/** In each, the first group is a path. Such files are not parsed, because a path in them must lead somewhere to count. */
const textFormats: [extensions: RegExp, paths: RegExp, base: Base, isModule: boolean][] = [
  // A key is matched too, so that its closing quote starts no string.
  [/^\.jsonc?$/, /"(?:[^"\\\n]|\\.)*"\s*:|"((?:[^"\\\n]|\\.)*)"/dg, "file if found", false],
  [/^\.(css|scss|sass|less)$/, /(?:url\(\s*|@(?:import|use|forward)\s+)["']?(\.\.?\/[^"'()\s]+)/dg, "file", false],
  [/^\.mdx?$/, /\]\(([^()\s]+)/dg, "file if found", false],
  [/^\.(html|vue|svelte|astro)$/, /["'(](\.\.?\/[^"'()\s]+)/dg, "file if found", true],
];

const formatOf = (file: string): (typeof textFormats)[number] | undefined =>
  textFormats.find(([extensions]) => extensions.test(extname(file)));

export const isTextWithPaths = (file: string): boolean => formatOf(file) !== undefined;

/** For a file that is not JavaScript or TypeScript. */
export function literalsOfText(file: string, text: string): Literals {
  const format = formatOf(file);
  if (!format) return { paths: [], ownFolderUses: [] };
  const [, pattern, base, isModule] = format;
  const paths = [...text.matchAll(pattern)].flatMap((match) =>
    literalAt(match.indices?.[1]?.[0] ?? 0, match[1] ?? "", base, isModule),
  );
  return { paths, ownFolderUses: [] };
}
