// A fork as a workspace. It is private, so its edits are made at once and are not journalled. Those that need a
// person are asked about together, before anything can run them.

import { join, resolve } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { homeFolder } from "../../core/home.js";
import { limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { mapInSlices } from "../../core/queues.js";
import { count } from "../../core/text.js";
import type { Need } from "../../policy/needs.js";
import type { WorkspaceServices } from "../base.js";
import { BaseWorkspace } from "../base.js";
import type { Applied, ChangeRequest, Proposed } from "../change-request.js";
import type { Proposal } from "../change-set/proposals.js";
import type { Listed } from "../reading.js";
import type { Envelope } from "../transaction.js";
import type { Workspace } from "../workspace.js";
import type { OpenFork } from "./forks.js";
import type { ForkSetting } from "./layout.js";
import { forkLayout } from "./layout.js";
import { movedProject, onHost, unmirrored } from "./tree.js";

export interface ForkServices extends ForkSetting, WorkspaceServices {
  /** Whether this is a run with someone to ask, whose edits share a prompt. */
  asksLater: boolean;
}

export function unsupportedInFork(hint = "Call it outside the fork."): CodeModeError {
  return new CodeModeError("UNSUPPORTED", "it cannot act on a fork.", hint);
}

function unjournalled(proposal: Proposal): Proposal {
  if (proposal.kind === "member") return proposal;
  if (proposal.kind === "move") return { ...proposal, isScratch: true, from: { ...proposal.from, isScratch: true } };
  return { ...proposal, isScratch: true };
}

/** Git obeys these files even for a search, which does not wait for a prompt. */
const isInGitFolder = ({ real }: Target): boolean => /[\\/]\.git($|[\\/])/i.test(real);

export class ForkWorkspace extends BaseWorkspace implements Workspace {
  constructor(
    private readonly fork: OpenFork,
    private readonly setting: ForkServices,
  ) {
    const project = movedProject(setting.project, (path) => onHost(fork.tree, path));
    super(forkLayout(fork, setting), { ...setting, project, onKept: undefined });
  }

  /** Has the fork show its start at these paths, and `depth` levels below them. */
  async #hold(paths: { path: string; depth?: number }[]): Promise<void> {
    const { holding, tree } = this.fork;
    if (!holding) return;
    const { project, note } = this.setting;
    const absolute = (path: string): string =>
      path.startsWith("~/") ? join(homeFolder(), path.slice(2)) : unmirrored(tree, resolve(project.directory, path));
    await holding.hold(await mapInSlices(paths, ({ path, depth }) => ({ path: absolute(path), depth })), note);
  }

  /** Comes before each call. A file call gives its needs, so that no more of the project is compared than it names. */
  holdStart(needs?: readonly Need[]): Promise<void> {
    if (!needs) return this.#hold([{ path: this.setting.project.worktree }]);
    const named = needs.filter((need) => "path" in need);
    return this.#hold(
      named.map((need) => ({ path: need.path, depth: "enters" in need && need.enters ? 1 : undefined })),
    );
  }

  override async list(target: Target, recursive: boolean): Promise<Listed> {
    if (recursive) await this.#hold([{ path: target.real }]);
    return super.list(target, recursive);
  }

  override async apply(request: ChangeRequest, envelope: Envelope): Promise<Applied> {
    // These paths are not among the call's needs.
    if (request.kind === "files") await this.#hold(request.files);
    return super.apply(request, envelope);
  }

  /** The rules know a fork's file by the project's name for it. */
  #asInProject(target: Target): Target {
    return { ...target, real: unmirrored(this.fork.tree, target.real) };
  }

  #changeable(target: Target): Target {
    if (target.zone !== "outside") return this.#asInProject(target);
    const message = `${target.given} lies outside the project, where a fork cannot change anything.`;
    throw new CodeModeError("UNSUPPORTED", message, "Change it outside the fork, or use tmp.");
  }

  protected async judgeAndMake(proposed: Proposed, { signal }: Envelope): Promise<string | undefined> {
    const { access, asksLater } = this.setting;
    const targets = await mapInSlices(proposed.targets, (target) => this.#changeable(target), signal);
    const sources = await mapInSlices(proposed.sources ?? [], (source) => this.#asInProject(source), signal);
    // Under narrower rules, an allowed command such as `npm test` would run whatever was written.
    const judged = access.runsAnyCommand ? [] : targets;
    if (!asksLater) {
      await access.edit(judged, async () => ({ diff: await this.#diffOf(proposed, signal) }), sources);
      return this.#make(proposed, signal);
    }
    if (!(await access.editLater(judged, sources))) return this.#make(proposed, signal);
    return this.fork.approval.inTurn(async () => {
      await this.#askNowOrLater(targets, await this.#diffOf(proposed, signal));
      return this.#make(proposed, signal);
    });
  }

  async #diffOf({ proposals, data }: Proposed, signal: AbortSignal): Promise<string> {
    const { writer, access } = this.setting;
    const patternRoot = onHost(this.fork.tree, access.patternRoot);
    return (await writer.preview({ proposals, data, patternRoot }, { signal })).diff;
  }

  async #make({ proposals, data }: Proposed, signal: AbortSignal): Promise<string | undefined> {
    const scratch = await mapInSlices(proposals, unjournalled, signal);
    const firstFolder = await this.setting.recorder.make({ proposals: scratch, data, targets: [] }, { signal });
    return firstFolder && this.layout.innerPath(firstFolder);
  }

  async #askNowOrLater(targets: Target[], diff: string): Promise<void> {
    const { fork } = this;
    const fits =
      targets.length <= fork.approval.room && fork.unaskedDiff.length + diff.length <= limits.promptDiffChars;
    const mayWait = fits && fork.approval.mayWait && !targets.some(isInGitFolder);
    // A process that is left in the fork could run what is written.
    if (!mayWait || (await this.setting.commands.hasProcessesIn(fork.tree.folder))) return this.#ask(targets, diff);
    await fork.approval.add(targets);
    fork.unaskedDiff += diff;
  }

  /** Asks about the edits that have waited, and about one more if it is given. */
  async #ask(moreTargets: Target[] = [], moreDiff = ""): Promise<void> {
    const { fork } = this;
    const targets = fork.approval.targets.concat(moreTargets);
    if (targets.length === 0) return;
    const files = new Set(targets.filter(({ zone }) => zone !== "scratch").map(({ real }) => real));
    const shown = { diff: fork.unaskedDiff + moreDiff, title: `${count(files.size, "file")} in a fork` };
    await this.setting.access.editNow(targets, async () => shown);
    fork.approval.clear();
    fork.unaskedDiff = "";
  }

  withDisk<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.fork.approval.whenApproved(() => this.#ask(), work, signal);
  }

  withLayout(): never {
    throw unsupportedInFork();
  }

  begin(): never {
    throw unsupportedInFork("Leave it out: a fork whose body throws is discarded whole.");
  }

  end(): never {
    throw unsupportedInFork();
  }

  undo(): never {
    throw unsupportedInFork();
  }

  history(): never {
    throw unsupportedInFork();
  }
}
