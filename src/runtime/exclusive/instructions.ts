// OpenCode's read tool brings a folder's AGENTS.md along. A script may read thousands of files, so a run only names it.

import { join, resolve } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { ancestorsOf, isInside, shownPath } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { Call } from "../../sdk/handler.js";

/** The rest are named by later runs that go there. */
const maxNamed = 5;

/** `folders` are those of the files that a run has read or written. */
export async function pointOutInstructions(
  folders: string[],
  pointedOut: Set<string>,
  { project, access, note }: Pick<Call, "project" | "access" | "note">,
): Promise<void> {
  const { directory, worktree } = project;
  // Those from `directory` upwards are in the system prompt.
  const isNested = (folder: string): boolean => isInside(folder, worktree) && !isInside(directory, folder);
  const nested = new Set<string>();
  await inSlices(folders, (given) => {
    for (const folder of ancestorsOf(resolve(directory, given)).filter(isNested)) nested.add(folder);
  });
  const found: string[] = [];
  await inSlices(nested, (folder) => {
    const file = join(folder, "AGENTS.md");
    if (!pointedOut.has(file) && lstatOrNothing(file)) found.push(file);
  });
  await access.reviewReads(found);
  const readable = found.filter((file) => access.mayRead(file));
  for (const file of readable.sort().slice(0, maxNamed)) {
    pointedOut.add(file);
    note(`${shownPath(project, file)} has instructions for the files below its folder. Read it and follow them.`);
  }
}
