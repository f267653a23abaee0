// What a file would hold without a run's or a transaction's changes, where something else has changed it too.

import type { Journal } from "../journal/journal.js";
import type { Interruption, NetChange } from "../journal/net-changes.js";
import type { Entry, Version } from "./entry.js";
import { isSame } from "./entry.js";
import { mergeFile } from "./merge.js";

/** What becomes of the changes that the run's commands made between its steps, or after them. */
export interface CommandsPart {
  /** They are taken back with the steps. Otherwise they stay if they merge, and are overwritten if not. */
  isTakenBack: boolean;
  /** The change since the last step is a command's. Otherwise it is someone else's, and is never overwritten. */
  isLatest?: boolean;
}

export interface WithoutChanges {
  /** It has its bytes if it is `isMerged`. Otherwise they are the journal's, or the file's own. */
  version: Version;
  isMerged: boolean;
  /** A conflict has stopped it before the earliest of the changes. */
  isPartial: boolean;
}

/** Steps that follow one another with no other change between them. */
interface Stretch {
  start: Entry;
  end: Entry;
  endParts?: string[];
  followedBy?: Interruption["by"];
}

/** Oldest first. */
function stretchesOf(net: NetChange, now: Entry, commands: CommandsPart): Stretch[] {
  const interruptions = [...(net.interruptions ?? [])];
  if (!isSame(now, net.after)) {
    const by = commands.isLatest ? "command" : "other";
    interruptions.push({ left: net.after, leftParts: net.parts, found: now, by, time: net.time });
  }
  const stretches: Stretch[] = [];
  let start = net.before;
  for (const { left, leftParts, found, by } of interruptions) {
    if (by === "command" && commands.isTakenBack) continue;
    stretches.push({ start, end: left, endParts: leftParts, followedBy: by });
    start = found;
  }
  return [...stretches, { start, end: now }];
}

/** A file that was appended to is kept in parts. */
function loadEnd({ end, endParts }: Stretch, journal: Journal): Version {
  if (end.kind !== "file" || !endParts || journal.has(end)) return journal.load(end);
  const parts = endParts.flatMap((hash) => journal.load({ ...end, hash, stamp: undefined }).data ?? []);
  const data = Buffer.concat(parts);
  return { entry: end, data: parts.length === endParts.length && data.length === end.size ? data : undefined };
}

/** Takes the stretches back one by one, from the latest. */
export function withoutChanges(net: NetChange, now: Version, journal: Journal, commands: CommandsPart): WithoutChanges {
  let version = now;
  let isMerged = false;
  let mayOverwrite = true;
  for (const stretch of stretchesOf(net, now.entry, commands).reverse()) {
    const { start, end, followedBy } = stretch;
    mayOverwrite &&= followedBy !== "other";
    if (isSame(start, end) || isSame(start, version.entry)) continue;

    const isAsLeft = isSame(version.entry, end);
    const present = isAsLeft || version.data ? version : journal.load(version.entry);
    const merged = isAsLeft ? undefined : mergeFile([present, loadEnd(stretch, journal), journal.load(start)]);
    if (!merged && !isAsLeft && !mayOverwrite) return { version, isMerged, isPartial: true };
    version = merged ?? { entry: start };
    isMerged = merged !== undefined;
  }
  return { version, isMerged, isPartial: false };
}
