// Which files a search sees: those that git tracks or does not ignore, and ignored ones that the search names.

import { posix } from "node:path";
import { pathOfName, type Target } from "../core/paths.js";
import { inSlices } from "../core/queues.js";
import type { FileIndex, Listing, Scope } from "../workspace/workspace.js";
import { addFolders, foldersOf, isInSkipped } from "./names.js";
import type { ScanRequest } from "./request.js";

/** Such a file is tracked only to keep an ignored folder there. */
const isPlaceholder = (name: string): boolean => /(^|\/)\.(gitkeep|keep|gitignore)$/.test(name);

/** A folder that is not ignored nearly always shows that in its first files. */
const firstFiles = 16;

/** Whether the rules match all of these files, which are then listed only because git tracks them. */
async function areAllIgnored(
  index: FileIndex,
  folder: Target,
  listing: Listing,
  signal: AbortSignal,
): Promise<boolean> {
  const names = listing.files.filter((name) => !isPlaceholder(name));
  if (listing.gaps.size > 0) return names.length === 0;
  for (const some of [names.slice(0, firstFiles), names.slice(firstFiles)]) {
    const candidates = some.map((name) => ({ path: pathOfName(folder.real, name), isFolder: false }));
    if (some.length > 0 && (await index.ignoredAmong(folder, candidates, signal)).size < some.length) return false;
  }
  return true;
}

/** `listing`, and what `wider` has in the ignored places with these names. Other ignored folders stay shut. */
async function withSpelled(listing: Listing, wider: Listing, spelled: string[]): Promise<Listing> {
  const listed = new Set<string>();
  const inUse = new Set<string>();
  await inSlices(listing.files, (name) => {
    listed.add(name);
    if (!isPlaceholder(name)) addFolders(inUse, name);
  });
  const isSpelledPlace = (way: string): boolean => spelled.includes(posix.basename(way)) && !inUse.has(way);
  const files: string[] = [];
  await inSlices(wider.files, (name) => {
    if (listed.has(name) || [name, ...foldersOf([name])].some(isSpelledPlace)) files.push(name);
  });
  return { ...listing, files, ignored: wider.ignored };
}

export async function selectFiles(
  index: FileIndex,
  folder: Target,
  { gitignore, skip, depth, spelled = [] }: ScanRequest,
  signal: AbortSignal,
): Promise<Listing> {
  const list = (more: Partial<Scope> = {}): Promise<Listing> => index.list({ folder, skip, depth, ...more }, signal);
  if (!gitignore) return list({ rules: "nowhere" });

  const [listing, wider] = await Promise.all([list(), spelled.length > 0 ? list({ unignore: spelled }) : undefined]);
  if (listing.ignored.every((name) => isInSkipped(name, skip))) return listing;

  // A search that starts in an ignored folder has named it. A folder counts as ignored if every file in it is.
  if (folder.real !== folder.root && (await areAllIgnored(index, folder, listing, signal))) {
    const isIgnored =
      depth === undefined || (await areAllIgnored(index, folder, await list({ depth: undefined }), signal));
    if (isIgnored) return list({ rules: "nowhere" });
  }
  return wider ? withSpelled(listing, wider, spelled) : listing;
}
