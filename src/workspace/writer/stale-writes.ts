// Refuses a write that would undo what someone else has done to a file since the run read it.

import { digest } from "../../core/encoding.js";
import { CodeModeError } from "../../core/errors.js";
import type { Entry, Version } from "../change-set/entry.js";
import { hashOf, inodeOf, inspectQuietly, isSame } from "../change-set/entry.js";
import type { LastRead, Proposal } from "../change-set/proposals.js";
import type { Authorship } from "../commands/authorship.js";
import { wasWrittenSince } from "../commands/authorship.js";
import type { NetChanges } from "../journal/net-changes.js";

/** Whether the run's own steps left this, under the path or under another name of the same file. */
function isRunsOwn(path: string, { entry }: Version, netChanges: NetChanges): boolean {
  const inode = inodeOf(entry);
  const names = inode ? [...netChanges.values()].filter(({ after }) => inodeOf(after) === inode) : [];
  return [netChanges.get(path), ...names].some((net) => net !== undefined && isSame(net.after, entry));
}

/** Whether one of the run's steps since the read, such as an edit, found someone else's change and has built on it. */
function hasBuiltOnOthers(path: string, read: LastRead, netChanges: NetChanges, authorship: Authorship): boolean {
  const net = netChanges.get(path);
  if (!net) return false;
  const isNews = (found: Entry, time: number): boolean =>
    time > read.time && hashOf(found) !== read.digest && wasWrittenSince(found, read.time);
  if (isNews(net.before, net.firstTime) && !authorship.isCommandsAlone(path, { entry: net.before }, read.time))
    return true;
  return net.interruptions?.some(({ found, time, by }) => by === "other" && isNews(found, time)) ?? false;
}

export function refuseStaleWrites(
  proposals: Proposal[],
  data: Buffer,
  netChanges: NetChanges,
  authorship: Authorship,
): void {
  for (const proposal of proposals) {
    if (proposal.kind !== "write" || !proposal.lastRead || proposal.isScratch) continue;
    const { path, lastRead } = proposal;
    const now = inspectQuietly(path);
    const hash = hashOf(now.entry);
    // No bytes are lost where the file has gone, or has the new ones already.
    if (now.entry.kind !== "file" || hash === lastRead.digest || hash === digest(data)) continue;
    authorship.refresh();
    const isOwn = isRunsOwn(path, now, netChanges) || authorship.isCommandsAlone(path, now, lastRead.time);
    if (isOwn && !hasBuiltOnOthers(path, lastRead, netChanges, authorship)) continue;
    throw new CodeModeError(
      "CONFLICT",
      "someone else changed the file after it was read, and this would overwrite their change. It was not written.",
      "Read it again and make your change to the new text, or use edit(), which works on what the file holds now.",
    );
  }
}
