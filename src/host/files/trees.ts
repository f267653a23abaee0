// Changes that can take in a whole folder. Each entry in it passes the gate and the journal by itself.
import { renameSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { CodeModeError, codeOf, invalid, systemError } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { isInside } from "../../core/paths.js";
import { pinned, unpinAll } from "../../core/pin.js";
import type { Request } from "../../sdk/host.js";
import { unifiedDiff } from "../journal/diff.js";
import type { Scope } from "../scope.js";
import { type Changer, refuseReadOnly } from "./changer.js";
import { absent, type Entry, inspect, statOf, walk } from "./entry.js";
import { missing, refuseFolderName, refuseNonFile } from "./reads.js";
import type { Space } from "./space.js";

type Member = Target & { name: string; stat: Stats };

const shownDiffs = 20;
const ownPath = "The second argument is the new path itself, with the file's name.";

const below = (target: Target, name: string): Target =>
  name ? { ...target, real: join(target.real, name), named: target.named && join(target.named, name) } : target;

function membersOf(target: Target, skips?: (path: string) => boolean): Member[] {
  return walk(target.real, skips).map(({ name, stat }) => ({ ...below(target, name), name, stat }));
}

/** Rules are written for files, so a folder is judged by what it holds, and by its own name only when empty. */
function leaves<T extends Target>(targets: T[]): T[] {
  const parents = new Set(targets.map(({ real }) => dirname(real)));
  return targets.filter(({ real }) => !parents.has(real));
}

const sizesOf = (members: Member[]): number[] =>
  members
    .filter(({ zone }) => zone !== "scratch")
    .map(({ stat }) => (stat.isDirectory() ? 0 : stat.isFile() || stat.isSymbolicLink() ? stat.size : Infinity));

function refuseRoots({ site }: Scope, { real, root, zone }: Target): void {
  const { directory, allRecords } = site.project;
  if (isInside(site.project.worktree, real) || real === directory) {
    throw invalid("that is the project's root, or a folder above it.", "Name a path inside the project.");
  }
  if (isInside(allRecords, real)) throw new CodeModeError("DENIED", "that folder holds code_mode's own records.");
  if (zone === "scratch" && real === root)
    throw invalid("that is the scratch folder itself.", "Name a path inside it.");
}

export async function remove(scope: Scope, request: Request<"fs.remove">, space: Space): Promise<boolean> {
  const target = space.locate(request.path, "change", false);
  refuseRoots(scope, target);
  await scope.access.reach(target);
  const stat = statOf(target.real);
  if (!stat) return false;
  if (request.only === "file" && stat.isDirectory()) throw systemError("EISDIR");
  if (request.only === "empty folder" && !stat.isDirectory()) throw systemError("ENOTDIR");
  const members = membersOf(target);
  if (request.only && members.length > 1) throw systemError("ENOTEMPTY");
  const judged = leaves(members);
  const diffOf = ({ real }: Target): string => unifiedDiff(scope.access.patternOf(real), inspect(real), absent);
  await scope.access.edit(judged, () => judged.slice(0, shownDiffs).map(diffOf).join(""));
  scope.recorder.change(request.transaction, (changer) => {
    changer.admit(sizesOf(members));
    for (const member of members.reverse()) {
      const before = inspect(member.real, member.zone === "scratch" ? 0 : undefined);
      if (before !== absent) changer.put(member, before, absent);
    }
  });
  return true;
}

function moveNow(changer: Changer, members: Member[], from: Target, to: Target): void {
  // Undo must not remove the new path if it could not bring the old one back.
  const fits = changer.admit([...sizesOf(members), to.zone === "scratch" ? 0 : (statOf(to.real)?.size ?? 0)]);
  const pairs = members.map((member) => [member, below(to, member.name)] as const);
  changer.attempt(pairs.flat(), () => {
    for (const [source, { real, zone }] of pairs) {
      const version = inspect(source.real, fits ? undefined : 0);
      const arrives = { path: real, zone, before: inspect(real), after: version };
      changer.record([arrives, { path: source.real, zone: source.zone, before: version, after: absent }], fits);
    }
    try {
      renameSync(pinned(from.real), pinned(to.real));
      unpinAll();
    } catch (error) {
      if (codeOf(error) !== "EXDEV") throw error;
      for (const { stat } of members) if (!stat.isDirectory() && !stat.isSymbolicLink()) refuseNonFile(stat);
      for (const [source, target] of pairs)
        changer.putUnrecorded(target, inspect(target.real), inspect(source.real), source.real);
      for (const [source] of pairs.reverse()) changer.putUnrecorded(source, inspect(source.real, 0), absent);
    }
  });
}

export async function move(scope: Scope, request: Request<"fs.move">, space: Space): Promise<undefined> {
  const from = space.locate(request.from, "change", false);
  const to = space.locate(request.to, "change", false);
  refuseRoots(scope, from);
  await scope.access.reach(from);
  const members = membersOf(from);
  const [top] = members;
  if (!top) throw missing(from, request.from);
  if (!top.stat.isDirectory()) refuseFolderName(request.to);
  if (from.real === to.real) return;
  if (isInside(to.real, from.real)) throw new CodeModeError("EINVAL", "it cannot be moved into itself.");
  const sources = leaves(members);
  const describe = (): string =>
    `rename from ${scope.access.patternOf(from.real)}\nrename to ${scope.access.patternOf(to.real)}\n`;
  await scope.access.edit([...sources.map(({ name }) => below(to, name)), ...sources], describe, sources);
  const there = statOf(to.real);
  if (there && there.isDirectory() !== top.stat.isDirectory())
    throw systemError(there.isDirectory() ? "EISDIR" : "ENOTDIR", ownPath);
  if (there && walk(to.real, (path) => dirname(path) !== to.real).length > 1) throw systemError("ENOTEMPTY", ownPath);
  scope.recorder.change(request.transaction, (changer) => {
    if (request.parents) changer.makeFolders({ ...to, real: dirname(to.real) });
    // Renaming one link of a file onto another does nothing.
    if (there?.ino === top.stat.ino && there.dev === top.stat.dev && there.nlink > 1 && there.isFile()) {
      changer.put(from, inspect(from.real), absent);
    } else {
      moveNow(changer, members, from, to);
    }
  });
}

function copyOne(changer: Changer, source: Member, target: Target, existing: Request<"fs.copy">["existing"]): void {
  const before = inspect(target.real);
  const wasFolder = before.entry.kind === "folder";
  if (before.stat && wasFolder !== source.stat.isDirectory())
    throw systemError(wasFolder ? "EISDIR" : "ENOTDIR", ownPath);
  if (before.stat && !wasFolder && existing === "fail") throw systemError("EEXIST");
  if (wasFolder || (before.stat && existing === "keep")) return;
  if (source.stat.isDirectory()) return void changer.makeFolders(target, (source.stat.mode & 0o777) | 0o700);
  refuseReadOnly(target.real, before);
  const { entry, data } = inspect(source.real);
  if (entry.kind !== "file" && entry.kind !== "link") throw systemError("ENOENT");
  const { owner, inode } = before.entry.kind === "file" ? before.entry : { owner: undefined, inode: undefined };
  const made: Entry =
    entry.kind === "file" ? { ...entry, mode: entry.mode & 0o777, owner, inode, hash: data && entry.hash } : entry;
  changer.put(target, before, { entry: made, data }, source.real);
}

/** The two spaces differ for a copy into or out of a named sandbox. `skips` is given real paths below the source. */
export async function copy(
  scope: Scope,
  request: Request<"fs.copy">,
  fromSpace: Space,
  toSpace: Space,
  skips?: (path: string) => boolean,
): Promise<undefined> {
  const from = fromSpace.locate(request.from, "read", true);
  const to = toSpace.locate(request.to, "change", true);
  await scope.access.reach(from);
  const all = membersOf(from, (path) => path === scope.site.project.allRecords || skips?.(path) === true);
  const [top] = all;
  if (!top) throw missing(from, request.from);
  if (!request.folders || !top.stat.isDirectory()) refuseNonFile(top.stat);
  if (!top.stat.isDirectory()) refuseFolderName(request.to);
  const isSkipped = skips && isInside(to.real, from.real) && !all.some(({ real }) => real === dirname(to.real));
  if (isInside(to.real, from.real) && !isSkipped)
    throw new CodeModeError("EINVAL", "it cannot be copied onto or into itself.");
  const members = all.filter(({ stat }) => stat.isFile() || stat.isDirectory() || stat.isSymbolicLink());
  if (members.length < all.length) scope.note(`The copy of ${request.from} leaves out its sockets, pipes and devices.`);
  // A link that is already at the destination leads elsewhere, so each path is located by itself.
  const targets = members.map(({ name, stat }) =>
    name ? toSpace.locate(join(request.to, name), "change", !stat.isSymbolicLink()) : to,
  );
  const diffOf = ({ real }: Target, index: number): string =>
    unifiedDiff(scope.access.patternOf(real), inspect(real), inspect(members[index]?.real ?? ""));
  await scope.access.edit(leaves(targets), () => targets.slice(0, shownDiffs).map(diffOf).join(""), leaves(members));
  scope.recorder.change(request.transaction, (changer) => {
    if (request.parents) changer.makeFolders({ ...to, real: dirname(to.real) });
    for (const [index, member] of members.entries())
      copyOne(changer, member, targets[index] as Target, request.existing);
  });
}
