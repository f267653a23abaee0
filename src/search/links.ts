// The symbolic links that a scan meets and does not follow.

import { lstatOrNothing } from "../core/files.js";
import { isInside, pathOfName, relativeTo, type Target } from "../core/paths.js";
import { realBehindDoor } from "../core/pin.js";
import { inSlices } from "../core/queues.js";
import type { Access } from "../policy/access.js";
import type { Listing } from "../workspace/workspace.js";
import { addFolders, isInSkipped } from "./names.js";
import type { Link, ScanRequest } from "./request.js";

/** Those that lead to something which the listing does not have under its own name. */
export async function linksLeadingAway(
  { real: folder, root, zone }: Target,
  listing: Listing,
  { skip }: ScanRequest,
  access: Access,
): Promise<Link[]> {
  const links: Link[] = [];
  if (zone !== "project" || listing.links.length === 0) return links;
  const seen = new Set<string>();
  await inSlices(listing.files, (name) => {
    if (isInSkipped(name, skip)) return;
    addFolders(seen, name);
    seen.add(name);
  });

  await inSlices(listing.links, (name) => {
    if (isInSkipped(`${name}/`, skip)) return;
    const path = pathOfName(folder, name);
    const real = realBehindDoor(path);
    // Nothing is told of what lies outside the project, not even whether it exists.
    const isInProject = real !== undefined && isInside(real, root);
    if (isInProject && (real === folder || seen.has(relativeTo(folder, real)))) return;
    const mayTell = isInProject && access.mayRead(real) && access.mayRead(path);
    links.push(mayTell ? { name, kind: lstatOrNothing(real)?.isDirectory() ? "folder" : "file" } : { name });
  });
  return links;
}
