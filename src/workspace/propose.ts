// From a call's request to the proposals that the writer plans, and the paths that the gate judges.

import { dirname } from "node:path";
import { CodeModeError, concerning, systemError } from "../core/errors.js";
import { refuseNonFile } from "../core/files.js";
import { inMiB, limits } from "../core/limits.js";
import type { Target } from "../core/paths.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { inSlices, mapInSlices } from "../core/queues.js";
import { asNewName, destinationOf } from "../core/spelling.js";
import type {
  ChangeRequest,
  CopyRequest,
  FileChange,
  FilesRequest,
  FolderRequest,
  MoveRequest,
  Proposed,
  RemoveRequest,
  WriteRequest,
} from "./change-request.js";
import { statOf } from "./change-set/entry.js";
import type { Proposal, PutProposal } from "./change-set/proposals.js";
import type { FileView, Member } from "./change-set/walk.js";
import { kindOf } from "./change-set/walk.js";
import type { Layout } from "./layout.js";
import { copyMembers, moveMembers, parentsOf, pathOf, refuseRoots, removeMembers } from "./propose-folders.js";
import { statTarget } from "./reading.js";
import { refuseFolderName } from "./refusals.js";

/** What proposing needs of a workspace, and of the call. */
export interface Proposing {
  project: Project;
  layout: Layout;
  view: FileView;
  /** The folder and all below it, parents first, except for paths that end with one of `skipped`. */
  walk(folder: string, skipped: string[]): Promise<Member[]>;
  note(text: string): void;
  signal: AbortSignal;
}

const nothing: Proposed = { proposals: [], targets: [] };

async function membersOf(
  target: Target,
  { project, view, walk }: Proposing,
  skipped: string[] = [],
): Promise<Member[]> {
  const stat = statTarget(target, view);
  if (!stat.isDirectory()) return [["", kindOf(stat)]];
  return walk(target.real, [project.allRecords, ...skipped]);
}

function proposeWrite({ target, data, parents, how, text, expect, lastRead, mode }: WriteRequest): Proposed {
  if (data.length > limits.fileBytes) {
    const message = `the limit for one file is ${inMiB(limits.fileBytes)}.`;
    throw new CodeModeError("LIMIT", message, "Write it in parts, with append.");
  }
  refuseFolderName(target.given);
  const write: Proposal = { kind: "write", ...pathOf(target), how, text, expect, lastRead, mode };
  return { proposals: parents ? [parentsOf(target), write] : [write], data, targets: [target] };
}

function proposalsFor(target: Target, { expect, slice, mode }: FileChange, name?: string): Proposal[] {
  const file = { ...pathOf(target), name };
  if (!slice) return [{ kind: "remove", ...file, expect }];
  if (!expect) return [parentsOf(target, name), { kind: "write", ...file, how: "create", slice, mode }];
  const write: Proposal = { kind: "write", ...file, how: "replace", slice, expect };
  return mode === undefined ? [write] : [write, { kind: "mode", ...file, mode }];
}

async function proposeFiles({ files, data, move }: FilesRequest, proposing: Proposing): Promise<Proposed> {
  const proposals: Proposal[] = [];
  const targets: Target[] = [];
  const removed = new Set<string>();
  const add = (file: FileChange): void => {
    const name = files.length > 1 ? file.path : undefined;
    refuseFolderName(file.path);
    const located = concerning(name, () => proposing.layout.locate(file.path, "change", file.slice !== undefined));
    const target = removed.has(located.real) ? asNewName(located) : located;
    if (!file.slice) removed.add(target.real);
    targets.push(target);
    proposals.push(...proposalsFor(target, file, name));
  };
  await inSlices(files, add, proposing.signal);
  const moving = move ? await proposeMove({ kind: "move", ...move, parents: true }, proposing) : nothing;
  return {
    proposals: proposals.concat(moving.proposals),
    data,
    targets: targets.concat(moving.targets),
    sources: moving.sources,
  };
}

function proposeFolder({ target, parents, mode }: FolderRequest, { view }: Proposing): Proposed {
  const stat = statOf(view.at(target.real));
  if (stat?.isDirectory() && parents) return nothing;
  if (stat) throw systemError("EEXIST");
  if (!parents && !statOf(view.at(dirname(target.real)))) throw systemError("ENOENT");
  return { proposals: [{ kind: "folder", ...pathOf(target), mode }], targets: [target] };
}

async function proposeRemoval({ target, only }: RemoveRequest, proposing: Proposing): Promise<Proposed> {
  refuseRoots(proposing.project, target);
  const stat = statOf(proposing.view.at(target.real));
  if (!stat) return nothing;
  if (only === "file" && stat.isDirectory()) throw systemError("EISDIR");
  if (only === "empty folder" && !stat.isDirectory()) throw systemError("ENOTDIR");
  const members = await membersOf(target, proposing);
  if (only && members.length > 1) throw systemError("ENOTEMPTY");
  return removeMembers(target, members, proposing.signal);
}

async function proposeMove(request: MoveRequest, proposing: Proposing): Promise<Proposed> {
  const { from, parents } = request;
  const to = destinationOf(from, request.to);
  refuseRoots(proposing.project, from);
  if (!statTarget(from, proposing.view).isDirectory()) refuseFolderName(to.given);
  if (from.real === to.real) return nothing;
  if (isInside(to.real, from.real)) throw new CodeModeError("EINVAL", "it cannot be moved into itself.");
  const proposed = await moveMembers(from, to, await membersOf(from, proposing), proposing.signal);
  if (parents) proposed.proposals.unshift(parentsOf(to));
  return proposed;
}

async function proposeCopy(request: CopyRequest, proposing: Proposing): Promise<Proposed> {
  const { from, to, parents, folders, skipped = [], select } = request;
  const stat = statTarget(from, proposing.view);
  if (!folders || !stat.isDirectory()) refuseNonFile(stat);
  if (!stat.isDirectory()) refuseFolderName(to.given);
  // A copy may lie inside its source, if it is in a folder that is not copied.
  const isSkipped = (folder: string): boolean =>
    !isInside(from.real, folder) && skipped.some((ending) => folder.endsWith(ending));
  if (isInside(to.real, from.real) && !ancestorsOf(to.real).some(isSkipped))
    throw new CodeModeError("EINVAL", "it cannot be copied onto or into itself.");
  const found = await membersOf(from, proposing, skipped);
  const selected = select ? await select(found) : found;
  const members = selected.filter(([, kind]) => kind !== "other");
  if (members.length < selected.length)
    proposing.note(`The copy of ${from.given} leaves out its sockets, pipes and devices.`);
  const proposed = await copyMembers(request, members, proposing.layout, proposing.signal);
  if (parents) proposed.proposals.unshift(parentsOf(to));
  return proposed;
}

export const putsFolder = ({ before, after }: PutProposal): boolean =>
  before.kind === "folder" || after.kind === "folder";

/** Rules are written for files, so a folder is judged by its own name only if nothing in it changes. */
async function proposePuts(proposals: PutProposal[], { project, signal }: Proposing): Promise<Proposed> {
  const parents = new Set<string>();
  await inSlices(proposals, ({ path }) => parents.add(dirname(path)), signal);
  const judged = proposals.filter((proposal) => !putsFolder(proposal) || !parents.has(proposal.path));
  const toTarget = ({ path }: PutProposal): Target => ({
    given: path,
    real: path,
    zone: "project",
    root: project.worktree,
  });
  return { proposals, targets: await mapInSlices(judged, toTarget, signal) };
}

/** No proposals means that there is nothing to do. */
export function propose(request: ChangeRequest, proposing: Proposing): Proposed | Promise<Proposed> {
  switch (request.kind) {
    case "write":
      return proposeWrite(request);
    case "files":
      return proposeFiles(request, proposing);
    case "folder":
      return proposeFolder(request, proposing);
    case "mode":
      return {
        proposals: [{ kind: "mode", ...pathOf(request.target), mode: request.mode }],
        targets: [request.target],
      };
    case "remove":
      return proposeRemoval(request, proposing);
    case "move":
      return proposeMove(request, proposing);
    case "copy":
      return proposeCopy(request, proposing);
    case "put":
      return proposePuts(request.proposals, proposing);
  }
}
