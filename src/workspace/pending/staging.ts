// In the writer: makes a change set on stand-ins. It is planned as any other, and so fails as any other would.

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
import type { Held, HeldPath, StandIn } from "./tree.js";
import { HeldTree } from "./tree.js";

export interface Staging {
  folder: string;
  /** What is held already, as far as the change set could meet it. */
  part: HeldPath[];
  /** Stand-ins that no rollback needs as they are, so that an append can go to their end. */
  ownStandIns: string[];
  room: { paths: number; bytes: number };
}

export interface Staged {
  held: HeldPath[];
  /** What it does in the scratch folder, where nothing waits. */
  scratch: ChangeSet;
  firstFolder?: string;
}

const longestName = 255;
const folders = new Set<string>();

/** For the writer's exit, which follows its host's, even after SIGKILL. */
export function removeStandIns(): void {
  for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true });
}

function openFolder(folder: string): void {
  if (folders.has(folder)) return;
  for (const earlier of folders) if (!fs.existsSync(earlier)) folders.delete(earlier);
  makePrivateFolder(folder);
  folders.add(folder);
}

/** A stand-in cannot be a device, share its bytes with another name, or be closed to its owner. */
function canStandFor(entry: Entry): boolean {
  if (entry.kind === "folder") return (entry.mode & 0o500) === 0o500;
  if (entry.kind !== "file") return entry.kind !== "other";
  return inodeOf(entry) === undefined && (entry.mode & 0o400) !== 0 && entry.size <= limits.journalFileBytes;
}

/** One path's change. `source` is where its file is now, if it is not a new one. */
interface Step extends PathChange {
  source?: string;
}

function stepsOf(change: PathChange, tree: HeldTree): Step[] {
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

class Stager {
  readonly changed = new Map<string, Held>();
  readonly made: string[] = [];

  constructor(
    private readonly tree: HeldTree,
    private readonly ownStandIns: Set<string>,
  ) {}

  /** What the system would say to a new name in the folder, or to taking one out. */
  #refuseClosedFolder({ path, before, after }: Step): void {
    if (Buffer.byteLength(basename(path)) > longestName) throw systemError("ENAMETOOLONG");
    const folder = dirname(path);
    if ((before.kind === "absent") === (after.kind === "absent") || this.changed.has(folder)) return;
    const stat = statOf(this.tree.at(folder));
    if (!stat?.isDirectory()) throw missingFolder(path, this.tree);
    fs.accessSync(this.tree.at(folder), fs.constants.W_OK);
  }

  #create({ entry, data, stat }: Version): StandIn {
    const path = join(this.tree.folder, randomUUID());
    this.made.push(path);
    if (entry.kind === "link") fs.symlinkSync(entry.target, path);
    else if (entry.kind === "folder") fs.mkdirSync(path);
    else fs.writeFileSync(path, data as Buffer, { flag: "wx" });
    if ("mode" in entry) fs.chmodSync(path, entry.mode);
    if (stat?.isFile()) fs.utimesSync(path, stat.atimeMs / 1_000, stat.mtimeMs / 1_000);
    return { path, kind: entry.kind as StandIn["kind"], size: data?.length ?? 0 };
  }

  #standInFor({ path, after, load, appended, source }: Step): StandIn | undefined {
    if (after.kind === "absent") return undefined;
    if (load) return this.#create({ ...load(), stat: undefined });
    if (after.kind !== "file") return this.#create({ entry: after });
    // One call can write a file and then set its mode.
    const now = this.changed.get(path)?.standIn?.path ?? this.tree.at(source ?? path);
    const isOwn = appended && this.ownStandIns.has(now);
    const standIn = isOwn ? (this.tree.get(path)?.standIn as StandIn) : this.#create({ ...inspect(now), entry: after });
    if (!appended) return standIn;
    appendInPlace(standIn.path, appended);
    return { ...standIn, size: standIn.size + appended.length };
  }

  stage(step: Step): void {
    const { path, source, found } = step;
    this.#refuseClosedFolder(step);
    const known = this.changed.get(path) ?? this.tree.get(path);
    // A write was checked against the bytes that the plan found, and a save may have come since.
    const isRead = step.before.kind === "file" && step.before.hash !== undefined;
    const disk = known?.disk ?? (isRead ? step.before : (found ?? inspect(this.tree.at(path))).entry);
    this.changed.set(path, { disk, standIn: this.#standInFor(step), origin: source });
  }
}

function fits(steps: Step[], tree: HeldTree, { paths, bytes }: Staging["room"]): boolean {
  const fresh = steps.filter(({ path }) => !tree.get(path));
  const sizeAfter = ({ after, appended }: Step): number => sizeOfEntry(after) + (appended?.length ?? 0);
  const oldBytes = fresh.reduce((sum, { before }) => sum + sizeOfEntry(before), 0);
  const newBytes = steps.reduce((sum, step) => sum + sizeAfter(step), 0);
  const canHold = (step: Step): boolean =>
    canStandFor(step.before) && canStandFor(step.after) && sizeAfter(step) <= limits.journalFileBytes;
  return fresh.length <= paths && oldBytes + newBytes <= bytes && steps.every(canHold);
}

/** Undefined, with nothing done, if the change set cannot be held. */
export async function stageChangeSet(
  proposals: Proposal[],
  data: Buffer,
  { folder, part, ownStandIns, room }: Staging,
  signal: AbortSignal,
): Promise<Staged | undefined> {
  if (proposals.length > 2 * limits.pendingPaths) return undefined;
  const tree = new HeldTree(folder);
  tree.add(tree.kept, part);
  // One end of such a move waits and the other does not, so it is a copy and a removal.
  const crossesDevices = proposals.some((each) => each.kind === "move" && (each.isScratch || each.from.isScratch));
  const changes = await planChangeSet(proposals, { data, signal, crossesDevices, view: tree });
  const steps: Step[] = [];
  await inSlices(changes, (change) => change.isScratch || steps.push(...stepsOf(change, tree)), signal);
  if (!fits(steps, tree, room)) return undefined;
  const names = new Map(
    proposals.map((each) => (each.kind === "member" ? [] : [each.path, each.name]) as [string, string]),
  );
  const stager = new Stager(tree, new Set(ownStandIns));
  const inUse = new Set<string | undefined>();
  try {
    openFolder(folder);
    await inSlices(steps, (step) => concerning(names.get(step.path), () => stager.stage(step)), signal);
    for (const { standIn } of stager.changed.values()) inUse.add(standIn?.path);
  } catch (error) {
    // The project may well be on another disk than the stand-ins.
    if (hasCode(error, "ENOSPC", "EDQUOT")) return undefined;
    throw error;
  } finally {
    for (const path of stager.made) if (!inUse.has(path)) fs.rmSync(path, { recursive: true, force: true });
  }
  return {
    held: [...stager.changed],
    scratch: changes.filter(({ isScratch }) => isScratch),
    firstFolder: changes.find(({ before, after }) => before.kind === "absent" && after.kind === "folder")?.path,
  };
}
