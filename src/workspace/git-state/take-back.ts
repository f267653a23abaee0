// Takes back what some steps did to git's state, for an undo or a rollback.

import { join } from "node:path";
import { toFailure } from "../../core/errors.js";
import { some } from "../../core/text.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Version } from "../change-set/entry.js";
import type { Journal } from "../journal/journal.js";
import type { GitChange, GitStep } from "./change.js";
import {
  describeGit,
  firstWord,
  indexPath,
  indexPrefix,
  itemFile,
  itemName,
  itemsOf,
  linesOf,
  netChange,
  stashKey,
} from "./change.js";
import { filesInStashes, hasObjectsFor, packLeftBehind, pushedTo } from "./objects.js";
import type { GitPlan } from "./plan.js";
import { planGitTakeBack } from "./plan.js";
import type { Git } from "./state.js";
import { currentGit, gitIn, hasGitFile, readGitState } from "./state.js";
import { GitWriter } from "./write.js";

/** Why none of git's state may be put back. */
export interface GitObstacle {
  why: string;
  /** Whether trying again later is of no use. */
  isLasting: boolean;
}

export interface GitTakenBack {
  /** What it changed, in one line. */
  line?: string;
  /** For each reason, the first few of the items that it left. */
  left: { why: string; names: string }[];
  /** Git's files for those items, with absolute paths. */
  leftFiles: string[];
  /** Such as "merge": what the steps had concluded, and is not open again. */
  concluded?: string;
}

/** Writes the step, and the pack that it names, to a journal. Throws if it cannot. */
export type KeepGitStep = (step: GitStep, pack: Version | undefined) => void | Promise<void>;

const reasonOf = (error: unknown): string => toFailure(error).message.replace(/\.$/, "");

export class GitTakeBack {
  readonly #made: GitChange;
  readonly #git: Git;

  /** `source` has the steps' packs. */
  private constructor(
    private readonly source: Journal,
    private readonly steps: GitStep[],
    private readonly query: GitQuery,
  ) {
    this.#made = netChange(steps);
    this.#git = gitIn(source.project, query);
  }

  /** Undefined if the steps come to nothing, or git is missing. */
  static of(source: Journal, steps: GitStep[], query: GitQuery | undefined): GitTakeBack | undefined {
    const takeBack = query && steps.length > 0 ? new GitTakeBack(source, steps, query) : undefined;
    return takeBack && takeBack.#made.size > 0 ? takeBack : undefined;
  }

  #filesOf(keys: Iterable<string>): string[] {
    return Array.from(new Set(Array.from(keys, itemFile)), (name) => join(this.source.project.worktree, ".git", name));
  }

  /** Git's files for the items, which the edit rules are asked about. */
  get files(): string[] {
    return this.#filesOf(this.#made.keys());
  }

  /** For a prompt: what is to be taken back, as a line that goes. */
  get diff(): string {
    const asFile = (text: string): Version => ({
      entry: { kind: "file", mode: 0, size: text.length },
      data: Buffer.from(text),
    });
    return unifiedDiff(".git", asFile(`${describeGit(this.#made)}\n`), asFile(""));
  }

  /** The project's files that git may have rewritten with these steps, as a checkout or a stash does. */
  async rewrittenFiles(): Promise<Set<string>> {
    const names: string[] = [];
    const stashes: string[] = [];
    for (const [key, before, after] of this.steps.flatMap(({ items }) => items)) {
      if (key.startsWith(indexPrefix)) names.push(indexPath(key));
      if (key !== stashKey) continue;
      const [old, fresh] = [linesOf(before), linesOf(after)];
      stashes.push(...[...old, ...fresh].filter((line) => old.includes(line) !== fresh.includes(line)).map(firstWord));
    }
    const all = names.concat(await filesInStashes(this.#git, stashes));
    return new Set(all.map((name) => join(this.source.project.worktree, name)));
  }

  async obstacle(): Promise<GitObstacle | undefined> {
    const { project } = this.source;
    // A repository that is gone or broken must not keep the files from coming back. `apply` says what is wrong with it.
    const state = await readGitState(project, this.#git).catch(() => undefined);
    if (!state) return undefined;
    const commits = this.steps.flatMap((step) => step.commits ?? []);
    const remote = await pushedTo(this.#git, commits);
    if (remote) return { why: `a commit that it made has been pushed to ${remote}. Use git revert`, isLasting: true };
    if (state.open) return { why: `a ${state.open} is open. Finish or abort that first`, isLasting: false };
    if (!hasGitFile(project, "index.lock")) return undefined;
    return { why: "git's index is locked. If no git is running, remove .git/index.lock", isLasting: false };
  }

  /** Never throws: what fails is left, with the reason. */
  async apply(areFilesBack: boolean, keep: KeepGitStep): Promise<GitTakenBack> {
    try {
      const { change, left } = await this.#apply(areFilesBack, keep);
      const concluded = change.size > 0 ? this.steps.find((step) => step.concluded)?.concluded : undefined;
      return { ...this.#describeLeft(left), line: describeGit(change), concluded };
    } catch (error) {
      return this.#describeLeft(new Map(Array.from(this.#made.keys(), (key) => [key, reasonOf(error)])));
    }
  }

  async #apply(areFilesBack: boolean, keep: KeepGitStep): Promise<GitPlan> {
    const { source } = this;
    const now = await readGitState(source.project, this.#git);
    if (!now) throw new Error("the repository is gone");
    const plan = planGitTakeBack(this.#made, now, areFilesBack);
    if (plan.change.size === 0) return plan;
    const writer = await GitWriter.open(source.project, this.query);
    if (!(await hasObjectsFor(this.#git, plan.change))) {
      for (const { pack } of this.steps) {
        const data = pack && source.load(pack).data;
        if (data) await writer.unpack(data);
      }
      if (!(await hasObjectsFor(this.#git, plan.change))) throw new Error("git no longer has the objects");
    }
    const pack = await packLeftBehind(this.#git, plan.change, now);
    await keep({ items: itemsOf(plan.change), pack: pack?.entry }, pack);
    await writer.write(plan.change).catch((error) => this.#leaveUnwritten(plan, reasonOf(error), keep));
    return plan;
  }

  /** Git has refused a part. The plan and the journal are corrected to what it has made. */
  async #leaveUnwritten({ change, left }: GitPlan, why: string, keep: KeepGitStep): Promise<void> {
    const now = await currentGit(this.source.project, async () => this.query)();
    const corrections: GitStep["items"] = [];
    for (const [key, [before, wanted]] of change) {
      const value = now ? (now.get(key) ?? null) : before;
      if (value === wanted) continue;
      corrections.push([key, wanted, value]);
      change.delete(key);
      left.set(key, why);
    }
    await keep({ items: corrections }, undefined);
  }

  #describeLeft(left: Map<string, string>): Pick<GitTakenBack, "left" | "leftFiles"> {
    const keys = [...left.keys()];
    const reasons = Array.from(new Set(left.values()), (why) => ({
      why,
      names: some(keys.filter((key) => left.get(key) === why).map(itemName)),
    }));
    return { left: reasons, leftFiles: this.#filesOf(keys) };
  }
}
