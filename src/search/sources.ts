// Where ripgrep finds the bytes of a search's files: on the disk or, for a pending change, in its copy.

import { basename, dirname } from "node:path";
import { lstatOrNothing } from "../core/files.js";
import { isInside, pathOfName, relativeTo, type Target } from "../core/paths.js";
import { inSlices } from "../core/queues.js";
import type { FileView, Listing } from "../workspace/workspace.js";
import type { Source } from "./candidates.js";
import { globsToAvoid, hasExtension, isInSkipped, skipGlob } from "./names.js";
import type { ScanRequest } from "./request.js";

/** A file that was named is searched whatever it holds. */
export function sourceOfFile(target: Target, { lines, firstLineOnly, isPeek }: ScanRequest, view: FileView): Source {
  const path = view.at(target.real);
  const { root, identity } = path === target.real ? target : { root: dirname(path), identity: undefined };
  const place = { root, identity, folder: dirname(path), file: basename(path) };
  return { run: { lines, firstLineOnly, isPeek, ...place, globs: [], asText: true }, nameOf: () => "" };
}

/** These only spare ripgrep work. What it prints is still checked against the listing. */
async function globsPast({ files, ignored }: Listing, { skip }: ScanRequest): Promise<string[]> {
  const inSkipped: string[] = [];
  await inSlices(files, (name) => {
    if (isInSkipped(name, skip)) inSkipped.push(name);
  });
  // One glob serves for all folders of a name, unless git tracks a file in one of them.
  const shut = skip.filter((place) => !inSkipped.some((name) => isInSkipped(name, [place])));
  return [...globsToAvoid(ignored.filter((name) => !isInSkipped(name, shut))), ...shut.map(skipGlob)];
}

/** The copies of pending files lie side by side in one folder, under names of their own. */
async function pendingSource(
  target: Target,
  { lines, firstLineOnly, isPeek, extensions }: ScanRequest,
  view: FileView,
  counts: (name: string) => boolean,
): Promise<Source | undefined> {
  const names = new Map<string, string>();
  let folder: string | undefined;
  await inSlices(view.changedPaths(), (path) => {
    if (!isInside(path, target.real)) return;
    const name = relativeTo(target.real, path);
    const copy = view.at(path);
    if (!counts(name) || !hasExtension(name, extensions) || !lstatOrNothing(copy)?.isFile()) return;
    names.set(basename(copy), name);
    folder = dirname(copy);
  });
  if (folder === undefined) return undefined;
  const run = { lines, firstLineOnly, isPeek, root: folder, folder, globs: [], asText: isPeek };
  return { run, nameOf: (printed) => names.get(printed) };
}

/** Without a listing, every file counts that is not in a skipped folder. */
export async function sourcesOfFolder(
  target: Target,
  request: ScanRequest,
  view: FileView,
  listing?: Listing,
): Promise<Source[]> {
  if (listing?.files.length === 0) return [];
  const listed = new Set<string>();
  await inSlices(listing?.files ?? [], (name) => listed.add(name));
  const counts = (name: string): boolean => (listing ? listed.has(name) : !isInSkipped(name, request.skip));

  const sources: Source[] = [];
  const { real, root, identity } = target;
  if (lstatOrNothing(real)?.isDirectory()) {
    const globs = listing ? await globsPast(listing, request) : request.skip.map(skipGlob);
    const isOnDisk = (name: string): boolean => view.at(pathOfName(real, name)) === pathOfName(real, name);
    sources.push({
      run: { ...request, root, identity, folder: real, globs, asText: request.isPeek },
      nameOf: (name) => (counts(name) && isOnDisk(name) ? name : undefined),
    });
  }
  const pending = await pendingSource(target, request, view, counts);
  if (pending) sources.push(pending);
  return sources;
}
