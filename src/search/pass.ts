// One look at one place: a scan, and small ones more if a file that matches holds a NUL byte.
import { join } from "node:path";
import { codeOf } from "../core/errors.js";
import { unlessUnreachable } from "../core/files.js";
import { isInside, shownPath } from "../core/paths.js";
import type { Context } from "../sdk/context.js";
import { native } from "../sdk/fs/native.js";
import { isCutShort } from "./lines.js";
import { childName, foldersOf, globsToAvoid, globsToReach } from "./names.js";
import type { Place } from "./places.js";
import type { ScanRequest, Sink } from "./scan.js";
import { scan } from "./source.js";

export interface Walk<T> {
  places: Place[];
  request: Pick<ScanRequest, "pattern" | "lines" | "emptyFolders" | "firstLineOnly">;
  gitignore: boolean;
  /** Given a file as results name it, and the list to put what it finds in; returns what takes its lines. */
  collect(file: string, found: T[]): ReturnType<Sink>;
  fileOf(found: T): string;
}

export type Reach = Pick<ScanRequest, "gitignore" | "skip" | "globs" | "binary" | "timeLimit">;

export interface Passed<T> {
  found: T[];
  /** Binary files in which ripgrep found a candidate, as results name them. */
  binaries: string[];
}

export const joined = <T>(passes: Passed<T>[]): Passed<T> => ({
  found: ([] as T[]).concat(...passes.map(({ found }) => found)),
  binaries: passes.flatMap(({ binaries }) => binaries),
});

/** Text may hold a stray NUL byte, but no run of them and no other byte that is never typed. */
const binaryBytes = "(?-u:[\\x01-\\x06\\x0e-\\x19\\x1c-\\x1f]|\\x00\\x00|\\x00.\\x00.\\x00.\\x00)";

/** A place that has gone has no files. */
export async function scanIfThere(context: Context, request: ScanRequest, sink: Sink): Promise<void> {
  await scan(context, request, sink).catch((error) => {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  });
}

/** Gives `take` the files that ripgrep printed in full, and returns those in which a NUL byte stopped it. */
async function scanUpToNul(context: Context, request: ScanRequest, take: Sink): Promise<string[]> {
  const withNul = new Set<string>();
  const sinkFor =
    (isTaking: boolean): Sink =>
    (name) => {
      const takeLines = take(name);
      if (!takeLines) return undefined;
      return (printed) => {
        if (isCutShort(printed)) withNul.add(name);
        else if (isTaking) takeLines(printed);
      };
    };
  const scans = [scanIfThere(context, request, sinkFor(true))];
  // Where the NUL comes before a file's first line of context, ripgrep prints nothing at all.
  if (request.lines?.context && !request.binary) {
    const bare = { ...request, lines: { ...request.lines, context: 0 }, firstLineOnly: true };
    scans.push(scanIfThere(context, bare, sinkFor(false)));
  }
  await Promise.all(scans);
  return [...withNul];
}

/** Gives `take` the lines of those `names` that are text after all, and returns the rest. */
async function scanAsText(context: Context, request: ScanRequest, names: string[], take: Sink): Promise<string[]> {
  const texts = new Set(names);
  const lines = { regex: binaryBytes, ignoreCase: false, context: 0 };
  for (const globs of globsToReach(names)) {
    await scanIfThere(
      context,
      { ...request, globs, binary: true, lines, firstLineOnly: true },
      (name) => void texts.delete(name),
    );
  }
  const binaries = names.filter((name) => !texts.has(name));
  for (const globs of globsToReach([...texts])) {
    await scanIfThere(context, { ...request, globs, binary: true }, (name) =>
      texts.delete(name) ? take(name) : undefined,
    );
  }
  return binaries;
}

/** Turns a name from the place into the file as results name it. */
export function namer({ host: { view } }: Context, { path }: Place): (name: string) => string {
  const shown = shownPath(view, path);
  const isAbove = shown.startsWith("..") || (path !== view.worktree && isInside(view.worktree, path));
  return (name) => (isAbove || !name ? shownPath(view, join(path, name)) : childName(shown === "." ? "" : shown, name));
}

export const isWanted = (place: Place, name: string): boolean =>
  place.matches(name) && !place.excludes?.(join(place.path, name));

/** Spares ripgrep the folders that the patterns rule out. The patterns themselves would override the ignore rules. */
function globsPastFolders({ local }: Context, { path, mayEnter }: Place): string[] | undefined {
  if (!mayEnter || !local.isPlain(path)) return undefined;
  const names = unlessUnreachable(() => native.readdirSync(path)) ?? [];
  return globsToAvoid(names.filter((name) => !mayEnter(name)).map((name) => `${name}/`));
}

/** What is found in the place's files that `accepts` lets through, by their names from the place. */
export async function pass<T>(
  context: Context,
  walk: Walk<T>,
  place: Place,
  reach: Reach,
  accepts?: (name: string) => boolean,
): Promise<Passed<T>> {
  const { emptyFolders, lines } = walk.request;
  const { path, extensions, depth } = place;
  // The filter saves opening files, but in a listing it costs more than it saves.
  const request = { ...walk.request, ...reach, path, ...(!emptyFolders && { depth }), extensions: lines && extensions };
  if (lines && !reach.globs) request.globs = globsPastFolders(context, place);
  const found: T[] = [];
  const shown = namer(context, place);
  const take: Sink = (name) =>
    isWanted(place, name) && accepts?.(name) !== false ? walk.collect(shown(name), found) : undefined;
  if (emptyFolders) {
    const names: string[] = [];
    await scanIfThere(context, request, (name) => void names.push(name));
    if (!names.includes("")) for (const folder of foldersOf(names).add("")) take(folder);
    return { found, binaries: [] };
  }

  const withNul = await scanUpToNul(context, request, take);
  return { found, binaries: withNul.length > 0 ? (await scanAsText(context, request, withNul, take)).map(shown) : [] };
}

/** The same in these files only, whatever the ignore rules say. A name that ends in a slash is a whole folder. */
export async function passOver<T>(
  context: Context,
  walk: Walk<T>,
  place: Place,
  names: string[],
  skip: Reach["skip"],
): Promise<Passed<T>> {
  const named = new Set([...names, ...foldersOf(names)]);
  const accepts = (name: string): boolean =>
    named.has(name) || [...foldersOf([name])].some((folder) => named.has(`${folder}/`));
  let all = joined<T>([]);
  for (const globs of globsToReach(names)) {
    all = merged(walk, all, await pass(context, walk, place, { gitignore: false, skip, globs }, accepts));
  }
  return all;
}

/** `first`, and what `more` found in other files. */
export function merged<T>({ fileOf }: Walk<T>, first: Passed<T>, more: Passed<T>): Passed<T> {
  if (more.found.length + more.binaries.length === 0) return first;
  const seen = new Set(first.found.map(fileOf));
  return joined([first, { ...more, found: more.found.filter((one) => !seen.has(fileOf(one))) }]);
}
