// In the writer: makes a pending change set on copies in the state folder. It is planned as any other, and so fails as any other would.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { concerning, hasCode, systemError } from "../../core/errors.js";
import { makePrivateFolder } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { ChangeSet, PathChange } from "../change-set/change-set.js";
import { appendInPlace } from "../change-set/disk.js";
import type { Entry, Version } from "../change-set/entry.js";
import { inodeOf, inspect, sizeOfEntry, statOf, unread } from "../change-set/entry.js";
import type { Proposal } from "../change-set/proposals.js";
import { planChangeSet } from "../change-set/proposals.js";
import { missingFolder } from "../refusals.js";
import type { PendingCopy, PendingEntry, PendingPath } from "./tree.js";
import { PendingTree } from "./tree.js";

export interface PendingState {
  folder: string;
  /** What is pending already, as far as the change set could meet it. */
  part: PendingPath[];
  /** Copies that no rollback needs as they are, so that an append can go to their end. */
  ownCopies: string[];
  room: { paths: number; bytes: number };
}

export interface ChangedCopies {
  added: PendingPath[];
  /** What it does in the scratch folder, where nothing waits. */
  scratch: ChangeSet;
  firstFolder?: string;
}

const longestName = 255;
const folders = new Set<string>();

/** For the writer's exit, which follows its host's, even after SIGKILL. */
export function removeCopies(): void {
  for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true });
}

function openFolder(folder: string): void {
  if (folders.has(folder)) return;
  for (const earlier of folders) if (!fs.existsSync(earlier)) folders.delete(earlier);
  makePrivateFolder(folder);
  folders.add(folder);
}

/** A copy cannot be a device, share its bytes with another name, or be closed to its owner. */
function canBeCopied(entry: Entry): boolean {
  if (entry.kind === "folder") return (entry.mode & 0o500) === 0o500;
  if (entry.kind !== "file") return entry.kind !== "other";
  return inodeOf(entry) === undefined && (entry.mode & 0o400) !== 0 && entry.size <= limits.journalFileBytes;
}

/** One path's change. `source` is where its file is now, if it is not a new one. */
interface Step extends PathChange {
  source?: string;
}

function stepsOf(change: PathChange, tree: PendingTree): Step[] {
  const { path, before, after, moved } = change;
  if (!moved) return [{ ...change, source: before.kind === "file" && after.kind === "file" ? path : undefined }];
  return moved.members.flatMap(([name]): Step[] => {
    const source = below(moved.from, name);
    const { entry } = inspect(tree.at(source), unread);
    const absent: Entry = { kind: "absent" };
    return [
      { path: below(path, name), before: name ? absent : before, after: entry, source },
      { path: source, before: entry, after: absent },
    ];
  });
}

class Copier {
  readonly changed = new Map<string, PendingEntry>();
  readonly made: string[] = [];

  constructor(
    private readonly tree: PendingTree,
    private readonly ownCopies: Set<string>,
  ) {}

  /** Throws what the system would, if a name cannot be added to the folder or taken out of it. */
  #refuseClosedFolder({ path, before, after }: Step): void {
    if (Buffer.byteLength(basename(path)) > longestName) throw systemError("ENAMETOOLONG");
    const folder = dirname(path);
    if ((before.kind === "absent") === (after.kind === "absent") || this.changed.has(folder)) return;
    const stat = statOf(this.tree.at(folder));
    if (!stat?.isDirectory()) throw missingFolder(path, this.tree);
    fs.accessSync(this.tree.at(folder), fs.constants.W_OK);
  }

  #create({ entry, data, stat }: Version): PendingCopy {
    const path = join(this.tree.folder, randomUUID());
    this.made.push(path);
    if (entry.kind === "link") fs.symlinkSync(entry.target, path);
    else if (entry.kind === "folder") fs.mkdirSync(path);
    else fs.writeFileSync(path, data as Buffer, { flag: "wx" });
    if ("mode" in entry) fs.chmodSync(path, entry.mode);
    if (stat?.isFile()) fs.utimesSync(path, stat.atimeMs / 1_000, stat.mtimeMs / 1_000);
    return { path, kind: entry.kind as PendingCopy["kind"], size: data?.length ?? 0 };
  }

  #copyFor({ path, after, load, appended, source }: Step): PendingCopy | undefined {
    if (after.kind === "absent") return undefined;
    if (load) return this.#create({ ...load(), stat: undefined });
    if (after.kind !== "file") return this.#create({ entry: after });
    // One call can write a file and then set its mode.
    const now = this.changed.get(path)?.copy?.path ?? this.tree.at(source ?? path);
    const isOwn = appended && this.ownCopies.has(now);
    const copy = isOwn ? (this.tree.get(path)?.copy as PendingCopy) : this.#create({ ...inspect(now), entry: after });
    if (!appended) return copy;
    appendInPlace(copy.path, appended);
    return { ...copy, size: copy.size + appended.length };
  }

  make(step: Step): void {
    const { path, source, found } = step;
    this.#refuseClosedFolder(step);
    const known = this.changed.get(path) ?? this.tree.get(path);
    // A write was checked against the bytes that the plan found, and a save may have come since.
    const isRead = step.before.kind === "file" && step.before.hash !== undefined;
    const disk = known?.disk ?? (isRead ? step.before : (found ?? inspect(this.tree.at(path))).entry);
    this.changed.set(path, { disk, copy: this.#copyFor(step), origin: source });
  }
}

function fits(steps: Step[], tree: PendingTree, { paths, bytes }: PendingState["room"]): boolean {
  const fresh = steps.filter(({ path }) => !tree.get(path));
  const sizeAfter = ({ after, appended }: Step): number => sizeOfEntry(after) + (appended?.length ?? 0);
  const oldBytes = fresh.reduce((sum, { before }) => sum + sizeOfEntry(before), 0);
  const newBytes = steps.reduce((sum, step) => sum + sizeAfter(step), 0);
  const canWait = (step: Step): boolean =>
    canBeCopied(step.before) && canBeCopied(step.after) && sizeAfter(step) <= limits.journalFileBytes;
  return fresh.length <= paths && oldBytes + newBytes <= bytes && steps.every(canWait);
}

/** Undefined, with nothing done, if the change set cannot wait. */
export async function changeCopies(
  proposals: Proposal[],
  data: Buffer,
  { folder, part, ownCopies, room }: PendingState,
  signal: AbortSignal,
): Promise<ChangedCopies | undefined> {
  if (proposals.length > 2 * limits.pendingPaths) return undefined;
  const tree = new PendingTree(folder);
  tree.add(tree.kept, part);
  // One end of such a move waits and the other does not, so it is a copy and a removal.
  const crossesDevices = proposals.some((each) => each.kind === "move" && (each.isScratch || each.from.isScratch));
  const changes = await planChangeSet(proposals, { data, signal, crossesDevices, view: tree });
  const steps: Step[] = [];
  const waiting = changes.filter(({ isScratch }) => !isScratch);
  await inSlices(waiting, (change) => steps.push(...stepsOf(change, tree)), signal);
  if (!fits(steps, tree, room)) return undefined;
  const names = new Map<string, string | undefined>();
  for (const proposal of proposals) if (proposal.kind !== "member") names.set(proposal.path, proposal.name);
  const copier = new Copier(tree, new Set(ownCopies));
  const inUse = new Set<string | undefined>();
  try {
    openFolder(folder);
    await inSlices(steps, (step) => concerning(names.get(step.path), () => copier.make(step)), signal);
    for (const { copy } of copier.changed.values()) inUse.add(copy?.path);
  } catch (error) {
    // The project may well be on another disk than the copies.
    if (hasCode(error, "ENOSPC", "EDQUOT")) return undefined;
    throw error;
  } finally {
    for (const path of copier.made) if (!inUse.has(path)) fs.rmSync(path, { recursive: true, force: true });
  }
  return {
    added: [...copier.changed],
    scratch: changes.filter(({ isScratch }) => isScratch),
    firstFolder: changes.find(({ before, after }) => before.kind === "absent" && after.kind === "folder")?.path,
  };
}
