// Changes that can take in a whole folder, as change sets. Each entry in it passes the gate and the journal by itself.

import { dirname, join, sep } from "node:path";
import { CodeModeError, invalid } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { below, isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { inSlices } from "../core/queues.js";
import type { CopyRequest, Proposed } from "./change-request.js";
import type { Proposal } from "./change-set/proposals.js";
import type { Member } from "./change-set/walk.js";
import type { Layout } from "./layout.js";

export const pathOf = ({ real, zone }: Target): { path: string; isScratch?: true } =>
  zone === "scratch" ? { path: real, isScratch: true } : { path: real };

/** The proposal that makes the missing folders above a target. */
export const parentsOf = (target: Target, name?: string): Proposal => ({
  kind: "folder",
  ...pathOf(target),
  path: dirname(target.real),
  name,
});

function targetBelow(target: Target, name: string): Target {
  return { ...target, real: below(target.real, name), named: target.named && below(target.named, name) };
}

/** Rules are written for files, so a folder is judged by what it holds, and by its own name only when empty. */
async function leafTest(members: Member[], signal: AbortSignal): Promise<(member: Member) => boolean> {
  const parents = new Set<string>();
  const addParent = ([name]: Member): void => {
    if (name) parents.add(name.includes(sep) ? dirname(name) : "");
  };
  await inSlices(members, addParent, signal);
  return ([name, kind]) => kind !== "folder" || !parents.has(name);
}

export function refuseRoots({ directory, worktree, allRecords }: Project, { real, root, zone }: Target): void {
  if (isInside(worktree, real) || real === directory) {
    throw invalid("that is the project's root, or a folder above it.", "Name a path inside the project.");
  }
  if (isInside(allRecords, real)) throw new CodeModeError("DENIED", "that folder holds code_mode's own records.");
  if (zone === "scratch" && real === root)
    throw invalid("that is the scratch folder itself.", "Name a path inside it.");
}

export async function removeMembers(target: Target, members: Member[], signal: AbortSignal): Promise<Proposed> {
  const isLeaf = await leafTest(members, signal);
  const proposed: Proposed = { proposals: [], targets: [] };
  const add = (member: Member): void => {
    const inner = targetBelow(target, member[0]);
    proposed.proposals.push({ kind: "remove", ...pathOf(inner) });
    if (isLeaf(member)) proposed.targets.push(inner);
  };
  await inSlices(members, add, signal);
  proposed.proposals.reverse();
  return proposed;
}

export async function moveMembers(from: Target, to: Target, members: Member[], signal: AbortSignal): Promise<Proposed> {
  const isLeaf = await leafTest(members, signal);
  const proposals: Proposal[] = [{ kind: "move", ...pathOf(to), from: pathOf(from) }];
  const arrivals: Target[] = [];
  const sources: Target[] = [];
  const add = (member: Member): void => {
    proposals.push({ kind: "member", member });
    if (!isLeaf(member)) return;
    arrivals.push(targetBelow(to, member[0]));
    sources.push(targetBelow(from, member[0]));
  };
  await inSlices(members, add, signal);
  return { proposals, targets: arrivals.concat(sources), sources };
}

/** `layout` says where the copy's own paths lie. */
export async function copyMembers(
  { from, to, existing }: CopyRequest,
  members: Member[],
  layout: Layout,
  signal: AbortSignal,
): Promise<Proposed> {
  const isLeaf = await leafTest(members, signal);
  const proposed = { proposals: [] as Proposal[], targets: [] as Target[], sources: [] as Target[] };
  const add = (member: Member): void => {
    const [name, kind] = member;
    const source = targetBelow(from, name);
    // A link that is already at the destination leads elsewhere, so each path there is located by itself.
    const target = name ? layout.locate(join(to.given, name), "change", kind !== "link") : to;
    proposed.proposals.push({ kind: "copy", ...pathOf(target), from: source.real, existing });
    if (!isLeaf(member)) return;
    proposed.targets.push(target);
    proposed.sources.push(source);
  };
  await inSlices(members, add, signal);
  return proposed;
}
