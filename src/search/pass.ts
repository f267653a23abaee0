// The worker's look at one place: it has the host scan it, and applies the search's own patterns to the answer.

import { join } from "node:path";
import { isInside, shownPath } from "../core/paths.js";
import { childName, foldersOf, isInSkipped } from "./names.js";
import type { SearchPlace } from "./places.js";
import type { Link, ScanRequest, Searcher } from "./request.js";
import { ScanReader, type Sink } from "./scan-reader.js";

export interface Walk<T> {
  /** What a note calls the search, where the pattern is not the script's own. */
  subject?: string;
  places: SearchPlace[];
  request: Pick<ScanRequest, "pattern" | "lines" | "emptyFolders" | "firstLineOnly">;
  gitignore: boolean;
  /** Given a file as results name it, and the list to put what it finds in; returns what takes its lines. */
  collect(file: string, found: T[]): ReturnType<Sink>;
  fileOf(found: T): string;
}

export type Reach = Pick<ScanRequest, "gitignore" | "skip" | "spelled" | "isPeek">;

export interface Passed<T> {
  found: T[];
  /** What was found in tracked files of a skipped folder, such as dist. */
  skipped: T[];
  /** Binary files in which ripgrep found a candidate, as results name them. */
  binaries: string[];
  links: Link[];
}

/** Turns a name from the place into the file as results name it. */
export function namer({ view }: Searcher, { path }: SearchPlace): (name: string) => string {
  const shown = shownPath(view, path);
  const isAbove = shown.startsWith("..") || (path !== view.worktree && isInside(view.worktree, path));
  return (name) => (isAbove || !name ? shownPath(view, join(path, name)) : childName(shown === "." ? "" : shown, name));
}

export const isWanted = (place: SearchPlace, name: string): boolean =>
  place.matches(name) && !place.excludes?.(join(place.path, name));

function read(data: Uint8Array, hasLines: boolean, sink: Sink): void {
  const reader = new ScanReader(hasLines, sink, "/");
  reader.push(data);
  reader.end();
}

export async function pass<T>(searcher: Searcher, walk: Walk<T>, place: SearchPlace, reach: Reach): Promise<Passed<T>> {
  const { emptyFolders, lines } = walk.request;
  const { data, binaries, links } = await searcher.scan({
    ...walk.request,
    ...reach,
    path: place.path,
    depth: emptyFolders ? undefined : place.depth,
    extensions: lines && place.extensions,
  });

  const found: T[] = [];
  const skipped: T[] = [];
  const shown = namer(searcher, place);
  const take: Sink = (name) => {
    if (!isWanted(place, name)) return undefined;
    return walk.collect(shown(name), isInSkipped(emptyFolders ? `${name}/` : name, reach.skip) ? skipped : found);
  };
  if (emptyFolders) {
    const names: string[] = [];
    read(data, false, (name) => void names.push(name));
    // The name "" tells that the place is a file.
    if (!names.includes("")) for (const folder of foldersOf(names).add("")) take(folder);
  } else {
    read(data, lines !== undefined, take);
  }
  const wanted = binaries.filter((name) => isWanted(place, name) && !isInSkipped(name, reach.skip));
  return { found, skipped, binaries: wanted.map(shown), links };
}
