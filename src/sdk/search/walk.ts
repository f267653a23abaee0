// Which files a search sees: not the ignored ones, unless it names them.
import { posix } from "node:path";
import { codeOf } from "../../core/errors.js";
import { shownPath } from "../../core/paths.js";
import type { Context } from "../context.js";
import { skippedPlaces } from "./contract.js";
import type { Place } from "./places.js";
import { foldersOf, type ScanRequest, type Sink, type SkippedPlace } from "./scan.js";
import { scan } from "./source.js";

/** How long to look through ignored files just to tell that a match is there. */
const peekMs = 400;

export interface Walk<T> {
  places: Place[];
  request: Pick<ScanRequest, "pattern" | "lines" | "emptyFolders" | "firstLineOnly">;
  gitignore: boolean;
  /** Given a file as results name it, and the list to put what it finds in; returns what takes its lines. */
  collect(file: string, found: T[]): ReturnType<Sink>;
}

type Ignoring = Pick<ScanRequest, "gitignore" | "skip" | "binary" | "timeLimit">;

/** What one scan finds in the files that `accepts` lets through, by their names from the place. */
async function pass<T>(
  context: Context,
  walk: Walk<T>,
  place: Place,
  ignoring: Ignoring,
  accepts = place.matches,
): Promise<T[]> {
  const { view } = context.host;
  const found: T[] = [];
  const shown = shownPath(view, place.path);
  const isAbove = shown.startsWith("..") || view.worktree.startsWith(`${place.path}/`) || place.path === "/";
  const take = (name: string): ReturnType<Sink> => {
    if (!accepts(name) || place.excludes?.(posix.join(place.path, name))) return undefined;
    if (isAbove || !name) return walk.collect(shownPath(view, posix.join(place.path, name)), found);
    return walk.collect(shown === "." ? name : `${shown}/${name}`, found);
  };
  const names: string[] = [];
  const { emptyFolders, lines } = walk.request;
  const { path, extensions, depth } = place;
  // The filter saves opening files, but in a listing it costs more than it saves.
  const request = {
    ...walk.request,
    ...ignoring,
    path,
    ...(!emptyFolders && { depth }),
    extensions: lines && extensions,
  };
  await scan(context, request, emptyFolders ? (name) => void names.push(name) : take).catch((error) => {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  });
  if (emptyFolders && !names.includes("")) for (const folder of foldersOf(names).add("")) take(folder);
  return found;
}

const isNamed = ({ named }: Place, place: SkippedPlace): boolean => place.split("/").every((name) => named.has(name));

async function searchPlace<T>(context: Context, walk: Walk<T>, place: Place): Promise<T[]> {
  const inPackages = isNamed(place, "node_modules");
  const skip = skippedPlaces.filter((name) => !isNamed(place, name) && !(inPackages && name === "dist"));
  const gitignore = walk.gitignore && skip.length === skippedPlaces.length;
  const found = await pass(context, walk, place, { gitignore, skip });
  if (found.length > 0 || !gitignore || place.named.size === 0) return found;

  const ignored = await pass(context, walk, place, { gitignore: false, skip });
  if (ignored.length === 0) return [];
  // A named folder in which git ignores every file is an ignored place.
  const visible = new Set<string>();
  const { pattern, lines } = walk.request;
  await scan(context, { pattern, ...(lines && anyLine), path: place.path, gitignore, skip }, (name) => {
    visible.add(name);
    return undefined;
  });
  const inUse = foldersOf(visible);
  const isInNamedPlace = (name: string): boolean =>
    [name, ...foldersOf([name])].some((way) => place.named.has(posix.basename(way)) && !inUse.has(way));
  if (visible.size === 0 && place.path !== context.host.view.worktree) return ignored;
  return pass(context, walk, place, { gitignore: false, skip }, (name) => place.matches(name) && isInNamedPlace(name));
}

/** Matches each file once. A listing would need the permission for glob. */
const anyLine = { lines: { regex: "^", ignoreCase: false, context: 0 }, firstLineOnly: true };

/** Whether a search of lines has any file to look in. */
export async function seesAny<T>(context: Context, walk: Walk<T>): Promise<boolean> {
  const listing: Walk<string> = {
    ...walk,
    request: { ...walk.request, ...anyLine },
    collect: (file, all) => void all.push(file),
  };
  return (await Promise.all(walk.places.map((place) => searchPlace(context, listing, place)))).some(
    (files) => files.length > 0,
  );
}

/** All that the walk finds, in no order. Overlapping places can give one file twice. */
export async function search<T>(context: Context, walk: Walk<T>, fileOf: (found: T) => string): Promise<T[]> {
  const found = ([] as T[]).concat(
    ...(await Promise.all(walk.places.map((place) => searchPlace(context, walk, place)))),
  );
  for (const place of found.length > 0 ? [] : walk.places) {
    const peek = await pass(context, walk, place, {
      gitignore: false,
      skip: [".git", ".agents/jobs"],
      binary: true,
      timeLimit: peekMs,
    });
    const [example] = peek;
    if (example === undefined) continue;
    context.host.note(
      `${walk.request.pattern} matches only in ${walk.request.lines ? "binary or " : ""}ignored files, such as ${fileOf(example)}. Name that place in the path or pattern, or pass { gitignore: false } for what git ignores.`,
    );
    break;
  }
  return found;
}
