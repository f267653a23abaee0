// What the three workspaces do alike: they read through a view, and turn a request into proposals.

import type { Stats } from "node:fs";
import { basename } from "node:path";
import type { Target } from "../core/paths.js";
import { isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { inSlices } from "../core/queues.js";
import type { Access } from "../policy/access.js";
import type { GitQuery } from "../sandbox/git-query.js";
import { findProgram } from "../sandbox/machine.js";
import type { SandboxPlan } from "../sandbox/plan.js";
import type { Applied, ChangeRequest, Proposed } from "./change-request.js";
import type { Proposal } from "./change-set/proposals.js";
import type { FileView, Member } from "./change-set/walk.js";
import { onDisk } from "./change-set/walk.js";
import { FileIndex } from "./files/file-index.js";
import { askBeforeChange } from "./guarded/before-change.js";
import type { GuardedFiles } from "./guarded/guarded-files.js";
import type { Layout } from "./layout.js";
import { isLockfile } from "./lockfiles.js";
import { propose } from "./propose.js";
import type { Described, Listed } from "./reading.js";
import { describeTarget, listTarget, readTarget, statTarget } from "./reading.js";
import type { Recorder } from "./recorder.js";
import type { Envelope } from "./transaction.js";
import { whenKept } from "./transaction.js";
import type { Writer } from "./writer/client.js";

/** What the workspaces of one run share. */
export interface WorkspaceServices {
  project: Project;
  sandbox: SandboxPlan;
  writer: Writer;
  access: Access;
  recorder: Recorder;
  guarded: GuardedFiles;
  note(text: string): void;
  /** Hears of each change to the project once no rollback can take it back. */
  onKept?(applied: Applied): void;
}

/** The project's files that these give new content. A fork's lockfile was a tool's work, and is not to be formatted. */
async function writtenBy(proposals: Proposal[], { worktree }: Project): Promise<string[]> {
  const written: string[] = [];
  await inSlices(proposals, (proposal) => {
    const isWrite = proposal.kind === "write" && !proposal.isScratch;
    const isPut = proposal.kind === "put" && proposal.after.kind === "file" && !isLockfile(basename(proposal.path));
    if ((isWrite || isPut) && isInside(proposal.path, worktree)) written.push(proposal.path);
  });
  return written;
}

/** A write of a file that the script has read is taken to be made from it. A fork's changes may be anything. */
async function computedBy(request: ChangeRequest, proposals: Proposal[]): Promise<Applied["computed"]> {
  const computed: Applied["computed"] = [];
  const isComputed = request.kind === "files" && request.isComputed;
  await inSlices(proposals, (proposal) => {
    if (proposal.kind === "put" && !isLockfile(basename(proposal.path)))
      computed.push({ path: proposal.path, from: "" });
    if (proposal.kind !== "write" || proposal.how !== "replace") return;
    const from = isComputed ? proposal.expect : proposal.lastRead?.digest;
    if (from !== undefined) computed.push({ path: proposal.path, from });
  });
  return computed;
}

export abstract class BaseWorkspace {
  constructor(
    readonly layout: Layout,
    protected readonly services: WorkspaceServices,
    protected readonly view: FileView = onDisk,
  ) {}

  /** Has the gate judge the proposals, and makes them. Resolves to the first folder that it made. */
  protected abstract judgeAndMake(proposed: Proposed, envelope: Envelope): Promise<string | undefined>;

  get files(): FileIndex {
    const { project, sandbox } = this.services;
    const query = async (): Promise<GitQuery | undefined> => (findProgram("git") ? sandbox.forGitQueries() : undefined);
    return new FileIndex(project, query, this.layout, this.view);
  }

  stat(target: Target): Stats {
    return statTarget(target, this.view);
  }

  describe(target: Target, access?: number): Described {
    return describeTarget(target, access, this.view, this.layout);
  }

  read(target: Target, offset?: number, length?: number): Promise<Buffer> {
    return this.withView((view) => readTarget(target, offset, length, view));
  }

  list(target: Target, recursive: boolean): Promise<Listed> {
    return listTarget(target, recursive, this.services.project.allRecords, this.view);
  }

  withView<T>(work: (view: FileView) => Promise<T>): Promise<T> {
    return work(this.view);
  }

  /** The writer walks, since a folder may hold more than the host's thread can spare time for. */
  protected async walk(root: string, skipped: string[], signal: AbortSignal): Promise<Member[]> {
    return (await this.services.writer.walk({ root, skipped }, { signal })).members;
  }

  async apply(request: ChangeRequest, envelope: Envelope): Promise<Applied> {
    const { layout, view } = this;
    const { project, note, onKept } = this.services;
    const { signal } = envelope;
    const walk = (root: string, skipped: string[]): Promise<Member[]> => this.walk(root, skipped, signal);
    const proposed = await propose(request, { project, layout, view, walk, note, signal });
    const { proposals, targets } = proposed;
    if (proposals.length === 0) return { targets, written: [] };
    const isGuarded = await askBeforeChange(proposed, view, this.services);
    const firstFolder = await this.judgeAndMake(proposed, envelope);
    if (isGuarded) this.services.guarded.forgetLocations();
    const computed = await computedBy(request, proposals);
    const applied = { targets, written: await writtenBy(proposals, project), computed, firstFolder };
    if (onKept) await whenKept(envelope, () => onKept(applied));
    return applied;
  }
}
