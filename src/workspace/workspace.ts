// The one owner of a tree of files: the project, a named sandbox or a fork.

import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { CodeModeError, concerning, systemError } from "../core/errors.js";
import { inMiB, limits } from "../core/limits.js";
import type { Target } from "../core/paths.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { inSlices, mapInSlices } from "../core/queues.js";
import { statOf } from "./change-set/entry.js";
import type { Existing, Proposal, WriteProposal } from "./change-set/proposals.js";
import type { FileView, Member } from "./change-set/walk.js";
import { kindOf, onDisk, refuseMisread, walk } from "./change-set/walk.js";
import { parentsOf, placeOf, proposeCopy, proposeMove, proposeRemoval, refuseRoots } from "./folders.js";
import type { Layout } from "./layout.js";
import type { HeldTree } from "./pending/tree.js";
import type { Listed } from "./reading.js";
import { listTarget, readTarget, statTarget } from "./reading.js";
import type { Envelope, Proposed, Recorder } from "./recorder.js";
import { refuseFolderName, refuseNonFile } from "./refusals.js";
import type { Writer } from "./writer/client.js";

/** What the workspaces of one run share. */
export interface WorkspaceServices {
  project: Project;
  writer: Writer;
  recorder: Pick<Recorder, "apply" | "whileStill" | "onDisk">;
  /** The changes that wait for a person's answer. It is empty whenever another tree than the project is used. */
  held?: HeldTree;
  note(text: string): void;
}

export type Writing = Omit<WriteProposal, "kind" | "path" | "isScratch" | "name" | "slice"> & {
  data: Uint8Array;
  parents: boolean;
};

/** What is to become of one file of several. */
export interface FileChange {
  path: string;
  /** The digest of the bytes that it was read with. Without one, the file is new. */
  expect?: string;
  /** Where its new bytes lie. Without it, the file is removed. */
  slice?: [start: number, end: number];
  mode?: number;
}

interface Move {
  from: Target;
  to: Target;
}

function proposalsFor(target: Target, { expect, slice, mode }: FileChange, name?: string): Proposal[] {
  const place = { ...placeOf(target), name };
  if (!slice) return [{ kind: "remove", ...place, expect }];
  if (!expect)
    return [{ ...parentsOf(target), name } as Proposal, { kind: "write", ...place, how: "create", slice, mode }];
  const write: Proposal = { kind: "write", ...place, how: "replace", slice, expect };
  return mode === undefined ? [write] : [write, { kind: "mode", ...place, mode }];
}

export interface CopyOptions {
  parents: boolean;
  folders: boolean;
  existing: Existing;
  /** The endings of paths that are not even looked into. */
  skipped?: string[];
  /** Leaves out some of what was found. */
  select?(members: Member[]): Promise<Member[]>;
}

/** Its methods take targets that have been located, and each change is judged as a whole before any of it is made. */
export class Workspace {
  constructor(
    readonly layout: Layout,
    private readonly services: WorkspaceServices,
  ) {}

  /** Another tree, whose changes belong to the same run. */
  withLayout(layout: Layout): Workspace {
    return new Workspace(layout, this.services);
  }

  get view(): FileView {
    return this.services.held ?? onDisk;
  }

  /** Runs work that reads the files as the run sees them, pending changes included. Those keep still meanwhile. */
  withView<T>(work: (view: FileView) => Promise<T>): Promise<T> {
    return this.services.recorder.whileStill(() => work(this.view));
  }

  /** Asks about the pending changes and makes them, and then runs work that sees only the disk. */
  withDisk<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.services.recorder.onDisk(work, signal);
  }

  stat(target: Target): Stats {
    return statTarget(target, this.view);
  }

  read(target: Target, offset?: number, length?: number): Promise<Buffer> {
    return this.services.recorder.whileStill(() => readTarget(target, offset, length, this.view));
  }

  list(target: Target, recursive: boolean): Promise<Listed> {
    return listTarget(target, recursive, this.services.project.allRecords, this.view);
  }

  /** The target and all below it, parents first. */
  async #membersOf(target: Target, signal: AbortSignal, skipped: string[] = []): Promise<Member[]> {
    const stat = this.stat(target);
    if (!stat.isDirectory()) return [["", kindOf(stat)]];
    const { project, writer, held } = this.services;
    if (held && !held.isEmpty) {
      const isSkipped = (path: string): boolean => [project.allRecords, ...skipped].some((end) => path.endsWith(end));
      const members = walk(target.real, isSkipped, held);
      return mapInSlices(members, (member) => refuseMisread(target.real, member, held), signal);
    }
    return (await writer.walk({ root: target.real, skipped: [project.allRecords, ...skipped] }, { signal })).members;
  }

  async write(target: Target, { data, parents, ...writing }: Writing, envelope: Envelope): Promise<void> {
    if (data.length > limits.fileBytes) {
      throw new CodeModeError(
        "LIMIT",
        `the limit for one file is ${inMiB(limits.fileBytes)}.`,
        "Write it in parts, with append.",
      );
    }
    refuseFolderName(target.given);
    const write: Proposal = { kind: "write", ...placeOf(target), ...writing };
    await this.services.recorder.apply(
      { proposals: parents ? [parentsOf(target), write] : [write], data, targets: [target] },
      envelope,
    );
  }

  /**
   * One change set, so one prompt, and all or none. There may be many thousands of files, so it locates them itself.
   * `move` is part of the same change set, and comes last.
   */
  async changeFiles(files: FileChange[], data: Uint8Array, envelope: Envelope, move?: Move): Promise<Target[]> {
    const proposals: Proposal[] = [];
    const targets: Target[] = [];
    const add = (file: FileChange): void => {
      const name = files.length > 1 ? file.path : undefined;
      refuseFolderName(file.path);
      const target = concerning(name, () => this.layout.locate(file.path, "change", file.slice !== undefined));
      targets.push(target);
      proposals.push(...proposalsFor(target, file, name));
    };
    await inSlices(files, add, envelope.signal);
    const moving = move && (await this.#proposeMove(move, true, envelope.signal));
    const all = {
      proposals: proposals.concat(moving?.proposals ?? []),
      targets: targets.concat(moving?.targets ?? []),
    };
    await this.services.recorder.apply({ ...all, data, sources: moving?.sources }, envelope);
    return targets;
  }

  /** Resolves to the first folder that it made. One that is there already is no change. */
  async makeFolder(
    target: Target,
    { parents, mode }: { parents: boolean; mode?: number },
    envelope: Envelope,
  ): Promise<string | undefined> {
    const stat = statOf(this.view.at(target.real));
    if (stat?.isDirectory() && parents) return undefined;
    if (stat) throw systemError("EEXIST");
    if (!parents && !statOf(this.view.at(dirname(target.real)))) throw systemError("ENOENT");
    return this.services.recorder.apply(
      { proposals: [{ kind: "folder", ...placeOf(target), mode }], targets: [target] },
      envelope,
    );
  }

  async setMode(target: Target, mode: number, envelope: Envelope): Promise<void> {
    await this.services.recorder.apply(
      { proposals: [{ kind: "mode", ...placeOf(target), mode }], targets: [target] },
      envelope,
    );
  }

  /** False if nothing was there. */
  async remove(target: Target, only: "file" | "empty folder" | undefined, envelope: Envelope): Promise<boolean> {
    refuseRoots(this.services.project, target);
    const stat = statOf(this.view.at(target.real));
    if (!stat) return false;
    if (only === "file" && stat.isDirectory()) throw systemError("EISDIR");
    if (only === "empty folder" && !stat.isDirectory()) throw systemError("ENOTDIR");
    const members = await this.#membersOf(target, envelope.signal);
    if (only && members.length > 1) throw systemError("ENOTEMPTY");
    await this.services.recorder.apply(await proposeRemoval(target, members, envelope.signal), envelope);
    return true;
  }

  async move(from: Target, to: Target, parents: boolean, envelope: Envelope): Promise<void> {
    const proposed = await this.#proposeMove({ from, to }, parents, envelope.signal);
    if (proposed) await this.services.recorder.apply(proposed, envelope);
  }

  async #proposeMove({ from, to }: Move, parents: boolean, signal: AbortSignal): Promise<Proposed | undefined> {
    refuseRoots(this.services.project, from);
    if (!this.stat(from).isDirectory()) refuseFolderName(to.given);
    if (from.real === to.real) return undefined;
    if (isInside(to.real, from.real)) throw new CodeModeError("EINVAL", "it cannot be moved into itself.");
    const proposed = await proposeMove(from, to, await this.#membersOf(from, signal), signal);
    if (parents) proposed.proposals.unshift(parentsOf(to));
    return proposed;
  }

  /** `to` is in this workspace, and `from` may be in another. */
  async copy(from: Target, to: Target, options: CopyOptions, envelope: Envelope): Promise<void> {
    const { parents, folders, existing, skipped = [], select } = options;
    const stat = this.stat(from);
    if (!folders || !stat.isDirectory()) refuseNonFile(stat);
    if (!stat.isDirectory()) refuseFolderName(to.given);
    const isSkipped = (folder: string): boolean =>
      !isInside(from.real, folder) && skipped.some((ending) => folder.endsWith(ending));
    if (isInside(to.real, from.real) && !ancestorsOf(to.real).some(isSkipped))
      throw new CodeModeError("EINVAL", "it cannot be copied onto or into itself.");
    const found = await this.#membersOf(from, envelope.signal, skipped);
    const all = select ? await select(found) : found;
    const members = all.filter(([, kind]) => kind !== "other");
    if (members.length < all.length)
      this.services.note(`The copy of ${from.given} leaves out its sockets, pipes and devices.`);
    const proposed = await proposeCopy({ from, to, existing, layout: this.layout }, members, envelope.signal);
    if (parents) proposed.proposals.unshift(parentsOf(to));
    await this.services.recorder.apply(proposed, envelope);
  }
}
