// Finds a path in any text: first by a search for its name, and then by where each such word leads.
import { basename, dirname, extname, join, resolve } from "node:path";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { literalSource } from "../../core/text.js";
import { isCode } from "../languages.js";
import { startsWithDots } from "./literals.js";
import { withoutExtension } from "./mend.js";

/** The shortest way to name a module. An index goes by its folder. */
const moduleOf = (path: string): string => withoutExtension(path).replace(/[/\\]index$/, "");

const namesOf = (path: string): string =>
  [basename(moduleOf(path)), basename(withoutExtension(path))].map(literalSource).join("|");

/** Matches text that has the name after a slash, as an import of the path does, whatever its alias. */
export const mayImport = (path: string): RegExp => new RegExp(`/(${namesOf(path)})[./"'\`]`);

/** Matches text that may refer to the path: by its name, as in "./user" or Rust's `mod user`, or as "." or "..". */
export function mayReferTo(path: string): RegExp {
  return new RegExp(`(?<![\\w$])(${namesOf(path)})(?![\\w$])|["']\\.\\.?(/\\.\\.)*/?["']`);
}

/** Every character that a path is likely to have, unless it has a space. */
const pathWord = /[\p{L}\p{N}_@~#$+./-]+/gu;

export interface OldPlace {
  root: string;
  path: string;
  isFolder: boolean;
}

function leadsTo({ path, isFolder }: OldPlace, written: string): boolean {
  if (isFolder) return isInside(written, path);
  if (written === path || written === moduleOf(path) || written === withoutExtension(path)) return true;
  const isScript = (name: string): boolean => /\.[cm]?[jt]sx?$/.test(name);
  return isScript(path) && isScript(written) && withoutExtension(written) === withoutExtension(path);
}

/** Whether a word has the path's end after some other start: an alias, a package's name, a build's folder or a URL. */
function endsLike(old: OldPlace, word: string): boolean {
  const parts = word.split("/").filter((part) => !startsWithDots(part));
  const ownFolder = dirname(old.isFolder ? old.path : moduleOf(old.path));
  const isAliased = /^[@~#$]/.test(word);
  const isBuilt = /\.([cm]?js|d\.[cm]?ts)$/.test(word) && /\.[cm]?tsx?$/.test(old.path);
  // The name alone says too little, as in "text/html", unless one such word is all that comes before it.
  const mayBeNameAlone = (isAliased || isBuilt) && parts.length === 2;
  const bases = ancestorsOf(ownFolder).filter(
    (base) => isInside(base, old.root) && (mayBeNameAlone || base !== ownFolder),
  );
  const endings = parts.slice(1).map((_, index) => parts.slice(index + 1).join("/"));
  return endings.some((ending) => bases.some((base) => leadsTo(old, join(base, ending))));
}

/** Words that show a line to be about files, so that a bare name in quotes is likely a folder's. */
const aboutFiles = /join|resolve|path|dir|folder|root|cwd|static|glob|files|include|exclude|Sync\(/i;

/** The paths that a line builds from strings, as in `join(root, "data", "a.txt")` and `root + "/data"`. */
function builtPaths(line: string): string[] {
  const afterValue = line.matchAll(/(?:\}|\+\s*["'`])\/([\p{L}\p{N}_@.-][\p{L}\p{N}_@./-]*)/gu);
  const paths = [...afterValue].map((match) => match[1] as string);
  const isLoneString = /^\s*["'`][^"'`]*["'`],?\s*$/.test(line);
  if (!isLoneString && !aboutFiles.test(line.replace(/(["'`])[^"'`]*\1(?!:)/g, ""))) return paths;
  const strings = (text: string): string[] =>
    [...text.matchAll(/["'`]([\p{L}\p{N}_@./-]+)["'`](?!\s*:)/gu)].map((match) => match[1] as string);
  const joined = strings(line.replace(/["'`]\s*[,/]\s*["'`]/g, "/"));
  // Strings in square brackets are a list, and not the parts of one path.
  const listed = line.includes("[") ? strings(line) : [];
  // A bare name in an import is a package's.
  const isImport = /\b(from|import|require)\s*\(?["']/.test(line);
  return isImport ? paths : [...paths, ...joined, ...listed];
}

/** Whether a path on this line of `file` leads to the old place. One that only ends like it does "perhaps". */
export function traceIn(old: OldPlace, file: string, line: string): "surely" | "perhaps" | undefined {
  const folder = dirname(file);
  const folders = ancestorsOf(folder).filter((each) => isInside(each, old.root));
  const isOld = (path: string): boolean => folders.some((base) => isInside(join(base, path), old.path));
  if (builtPaths(line).some((path) => !startsWithDots(path) && isOld(path))) return "surely";
  let trace: "perhaps" | undefined;
  for (const [found] of line.matchAll(pathWord)) {
    // A sentence may end with it.
    const word = found.replace(/(?<=[^./])\.+$/, "");
    const isPath = word.includes("/") || extname(word) !== "";
    if (!isPath || /^[./]+$/.test(word) || word.length > 1_000) continue;
    // A relative path in code is an import from its own folder, or a file's whole name from the working folder.
    const isImport = startsWithDots(word) && isCode(file);
    const bases = isImport ? [folder] : folders;
    const isWhole = isInside(resolve(old.root, word), old.path);
    if (isWhole || bases.some((base) => leadsTo(old, resolve(base, word)))) return "surely";
    if (!isImport && endsLike(old, word)) trace = "perhaps";
  }
  return trace;
}
