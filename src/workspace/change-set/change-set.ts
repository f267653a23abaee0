// The one form that every change takes, be it an edit, a folder's copy, a rollback or an undo.

import { below } from "../../core/paths.js";
import type { Journal } from "../journal/journal.js";
import { unifiedDiff, withheldDiff } from "./diff.js";
import type { Entry, Version } from "./entry.js";
import { inspectQuietly, nothing } from "./entry.js";
import type { Member } from "./walk.js";

export interface PathChange {
  path: string;
  /** What the path must hold when its turn comes. */
  before: Entry;
  after: Entry;
  /** Only the kind of `before` matters, as for a file that is removed whatever is in it. */
  isAnyContent?: boolean;
  /** Nothing in a scratch folder is journalled. */
  isScratch?: boolean;
  /** A removal in a folder that can be installed or built again. Only the top of what goes is journalled, by its name. */
  rebuildable?: "top" | "below";
  /** The bytes of `after`, read when they are needed. Without it a file only changes its mode. */
  load?(): Version;
  appended?: Buffer;
  /** Before the append, the file is cut to this length. */
  cutAt?: number;
  /** `after` arrives by one rename, with all that is below it. */
  moved?: { from: string; members: Member[]; isScratch?: boolean };
  /** What was found at the path just now, under the same lock, so that it is not read twice. */
  found?: Version;
}

/** In the order in which they are to be made. */
export type ChangeSet = PathChange[];

const shownChanges = 20;

function diffOf(change: PathChange, nameOf: (path: string) => string): string {
  const { path, after, moved, appended } = change;
  const name = nameOf(path);
  if (moved) return `rename from ${nameOf(moved.from)}\nrename to ${name}\n`;
  const before = inspectQuietly(path);
  if (after.kind === "folder" && before.entry.kind !== "folder") return `new folder ${name}\n`;
  if (after.kind === "absent" && before.entry.kind === "folder") return `remove folder ${name}\n`;
  if (change.cutAt !== undefined) return `change the end of ${name}, from byte ${change.cutAt}\n`;
  const data = appended && before.data ? Buffer.concat([before.data, appended]) : before.data;
  return unifiedDiff(name, before, change.load?.() ?? { entry: after, data });
}

/** The start of the change set, for a person who is asked. Folders are mentioned only if there is nothing else. */
export function showChangeSet(changes: ChangeSet, nameOf: (path: string) => string, unreadable?: Set<string>): string {
  const judged = changes.filter(({ isScratch, moved }) => !isScratch || moved);
  const files = judged.filter(
    ({ before, after, moved }) => moved || (before.kind !== "folder" && after.kind !== "folder"),
  );
  return (files.length > 0 ? files : judged)
    .slice(0, shownChanges)
    .map((change) => (unreadable?.has(change.path) ? withheldDiff(nameOf(change.path)) : diffOf(change, nameOf)))
    .join("");
}

/** What takes back one change that has just been made. `kept` has the bytes that it overwrote. */
export function invertChange({ path, after, isScratch, moved }: PathChange, before: Entry, kept: Journal): ChangeSet {
  const restoring: PathChange = { path, before: after, after: before, isScratch, isAnyContent: true };
  if (before.kind === "file") restoring.load = () => kept.load(before);
  if (!moved) return [restoring];
  const back = { from: path, members: moved.members, isScratch };
  const returning: PathChange = { path: moved.from, before: nothing, after, isScratch: moved.isScratch, moved: back };
  return before.kind === "absent" ? [returning] : [returning, { ...restoring, before: nothing }];
}

/** Every path that one change touches. */
export function pathsOf({ path, moved }: PathChange): string[] {
  return moved ? moved.members.flatMap(([name]) => [below(path, name), below(moved.from, name)]) : [path];
}
