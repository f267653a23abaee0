// What a relative path has to say after a move, found by resolving it before the move.
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import { isInside, withSlashes } from "../../core/paths.js";
import { ownFolder, type PathLiteral, startsWithDots } from "./literals.js";

/** A move, and the files as they are before it. All paths are absolute. */
export interface Relocation {
  from: string;
  to: string;
  kindOf(path: string): "file" | "folder" | undefined;
  /** The folders that a program in `folder` may be run from. */
  workingFolders(folder: string): string[];
}

export const pathAfter = ({ from, to }: Pick<Relocation, "from" | "to">, path: string): string =>
  isInside(path, from) ? join(to, relative(from, path)) : path;

const impliedExtensions = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json", ".d.ts"];

/** TypeScript's files go by the names that they are compiled to. */
const compiledName = (path: string): string => path.replace(/(?:\.d)?\.([cm]?)tsx?$/, ".$1js");

export const withoutExtension = (path: string): string => path.replace(/(?<=[^/\\])(\.d(?=\.[cm]?ts$))?\.\w+$/, "");

/** The file or folder that a path leads to. */
function targetOf({ kindOf }: Relocation, written: string, isModule: boolean): string | undefined {
  const withExtensions = (stem: string): string[] => impliedExtensions.map((extension) => stem + extension);
  const sources = withExtensions(withoutExtension(written)).filter((source) => compiledName(source) === written);
  const implied = isModule ? [...withExtensions(written), ...withExtensions(join(written, "index"))] : [];
  const file = [written, ...sources, ...implied].find((path) => kindOf(path) === "file");
  return file ?? (kindOf(written) ? written : undefined);
}

/** The target's new path, in the form in which `written` names its old one. */
function writtenAfter(move: Relocation, written: string, target: string): string {
  if (!isInside(target, move.from)) return written;
  if (isInside(written, move.from)) return pathAfter(move, written);
  if (compiledName(target) === written) return compiledName(move.to);
  if (!impliedExtensions.includes(extname(move.to))) return move.to;
  const stem = withoutExtension(move.to);
  return basename(stem) === "index" && basename(written) !== "index" ? dirname(stem) : stem;
}

/** `path` as seen from `folder`, in the style of the literal that it replaces. */
function spelling(literal: PathLiteral, folder: string, path: string): string {
  let text = withSlashes(relative(folder, path)) || ".";
  if (startsWithDots(literal.path) && !startsWithDots(text) && !literal.separator) text = `./${text}`;
  if (literal.path.endsWith("/")) text += "/";
  return text;
}

/** Whether the literal means `target`, which it leads to from its file's folder. */
function isMeant(move: Relocation, file: string, { path, base }: PathLiteral, target: string): boolean {
  // A bare word in a JSON file is seldom a path, though a folder has that name.
  if (base === "file if found") return startsWithDots(path) || (/[./]/.test(path) && move.kindOf(target) === "file");
  const folder = dirname(file);
  const reachedFrom = move.workingFolders(folder).filter((each) => move.kindOf(resolve(each, path)));
  if (reachedFrom.length === 0) return base === "either";
  // Both readings lead to the same place, and will go on doing so.
  const staysPut = dirname(pathAfter(move, file)) === folder;
  return staysPut && reachedFrom.includes(folder) && target === resolve(folder, path);
}

export interface Mending {
  /** The new path. */
  text: string;
  /** If not, the literal is left as it is, for someone to look at. */
  isSure: boolean;
}

/** Undefined if the move does not touch this literal of `file`. */
export function mendingOf(move: Relocation, file: string, literal: PathLiteral): Mending | undefined {
  const { path, base, isModule, anchor = ownFolder } = literal;
  const start = anchor.path === "" ? file : resolve(dirname(file), anchor.path);
  const up = "../".repeat(anchor.up);
  // Such as "." or "../", which lead somewhere from every folder.
  if (base !== "file" && /^[./]+$/.test(path)) return undefined;
  const written = resolve(start, up, path);
  const target = targetOf(move, written, isModule);
  if (!target && base !== "file") return undefined;
  const folder = resolve(pathAfter(move, start), up);
  const wanted = writtenAfter(move, written, target ?? written);
  if (resolve(folder, path) === wanted) return undefined;
  const isSure = base === "file" || isMeant(move, file, literal, target ?? written);
  if (!isSure && !startsWithDots(path)) return undefined;
  return { text: spelling(literal, folder, wanted), isSure };
}
