// Takes back what some steps did to git's state, for an undo or a rollback.

import { join } from "node:path";
import { reasonOf } from "../../core/errors.js";
import { pathOfName } from "../../core/paths.js";
import { some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Version } from "../change-set/entry.js";
import type { Git } from "../files/ask-git.js";
import type { Journal } from "../journal/journal.js";
import type { GitChange, GitStep } from "./change.js";
import {
  byRepository,
  describeGit,
  firstWord,
  indexPath,
  indexPrefix,
  inRepository,
  itemFile,
  itemName,
  itemsOf,
  linesOf,
  netChange,
  openKey,
  stashKey,
} from "./change.js";
import { filesInStashes, hasObjectsFor, keysDiffering, packLeftBehind, pushedTo } from "./objects.js";
import type { GitPlan } from "./plan.js";
import { planGitTakeBack } from "./plan.js";
import { currentGit, gitIn, hasGitFile, headCommit, readGitState } from "./state.js";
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
  /** Such as "rebase": what the steps had concluded, and is not open again. */
  concluded?: string;
}

/** Writes the step, and the pack that it names, to a journal. Throws if it cannot. */
export type KeepGitStep = (step: GitStep, pack: Version | undefined) => void | Promise<void>;

/** One repository's part of a `GitTakenBack`, with what it changed as a step. */
type PartTakenBack = Omit<GitTakenBack, "line"> & { step?: GitStep };

/** One repository's part. */
class RepositoryTakeBack {
  readonly made: GitChange;
  readonly #root: string;
  readonly #git: Git;

  constructor(
    private readonly source: Journal,
    private readonly repository: string,
    private readonly steps: GitStep[],
    private readonly query: GitQuery,
  ) {
    this.made = netChange(steps);
    this.#root = pathOfName(source.project.worktree, repository);
    this.#git = gitIn(this.#root, query);
  }

  filesOf(keys: Iterable<string>): string[] {
    return Array.from(new Set(Array.from(keys, itemFile)), (name) => join(this.#root, ".git", name));
  }

  #stepOf(items: GitStep["items"]): GitStep {
    return { repository: this.repository || undefined, items };
  }

  async rewrittenFiles(): Promise<string[]> {
    const names: string[] = [];
    const stashes: string[] = [];
    for (const [key, before, after] of this.steps.flatMap(({ items }) => items)) {
      if (key.startsWith(indexPrefix)) names.push(indexPath(key));
      if (key !== stashKey) continue;
      const [old, fresh] = [linesOf(before), linesOf(after)];
      stashes.push(...[...old, ...fresh].filter((line) => old.includes(line) !== fresh.includes(line)).map(firstWord));
    }
    const all = names.concat(await filesInStashes(this.#git, stashes));
    return all.map((name) => join(this.#root, name));
  }

  async obstacle(): Promise<GitObstacle | undefined> {
    // A repository that is gone or broken must not keep the files from coming back. `apply` says what is wrong with it.
    const state = await readGitState(this.#root, this.#git).catch(() => undefined);
    if (!state) return undefined;
    const commits = this.steps.flatMap((step) => step.commits ?? []);
    const remote = await pushedTo(this.#git, commits);
    const because = (why: string, isLasting = false): GitObstacle => ({
      why: inRepository(this.repository, why),
      isLasting,
    });
    if (remote) return because(`a commit that it made has been pushed to ${remote}. Use git revert`, true);
    const isReopened =
      this.steps.some((step) => step.reopens) && this.made.get(openKey)?.[1] === state.items.get(openKey);
    if (state.open && !isReopened) return because(`a ${state.open} is open. Finish or abort that first`);
    if (!hasGitFile(this.#root, "index.lock")) return undefined;
    return because("git's index is locked. If no git is running, remove .git/index.lock");
  }

  /** Never throws: what fails is left, with the reason. */
  async apply(areFilesBack: boolean, keep: KeepGitStep): Promise<PartTakenBack> {
    try {
      const { change, left } = await this.#apply(areFilesBack, keep);
      const concluded = change.size > 0 ? this.steps.find((step) => step.concluded)?.concluded : undefined;
      return { ...this.#describeLeft(left), step: this.#stepOf(itemsOf(change)), concluded };
    } catch (error) {
      return this.#describeLeft(new Map(Array.from(this.made.keys(), (key) => [key, reasonOf(error)])));
    }
  }

  async #apply(areFilesBack: boolean, keep: KeepGitStep): Promise<GitPlan> {
    const { source } = this;
    const now = await readGitState(this.#root, this.#git);
    if (!now) throw new Error("the repository is gone");
    const plan = await planGitTakeBack(this.made, now, areFilesBack, (commit) =>
      keysDiffering(this.#git, this.steps[0]?.head ?? commit, commit).catch(ignoring("comparing two commits")),
    );
    if (plan.change.size === 0) return plan;
    const writer = await GitWriter.open(source.project, this.#root, this.query);
    if (!(await hasObjectsFor(this.#git, plan.change))) {
      for (const { pack } of this.steps) {
        const data = pack && source.load(pack).data;
        if (data) await writer.unpack(data);
      }
      if (!(await hasObjectsFor(this.#git, plan.change))) throw new Error("git no longer has the objects");
    }
    const pack = await packLeftBehind(this.#git, plan.change, now);
    const reopens = plan.change.get(openKey)?.[0] === null || undefined;
    await keep({ ...this.#stepOf(itemsOf(plan.change)), head: headCommit(now), reopens, pack: pack?.entry }, pack);
    await writer.write(plan.change).catch((error) => this.#leaveUnwritten(plan, reasonOf(error), keep));
    return plan;
  }

  /** Git has refused a part. The plan and the journal are corrected to what it has made. */
  async #leaveUnwritten({ change, left }: GitPlan, why: string, keep: KeepGitStep): Promise<void> {
    const now = await currentGit(this.source.project, async () => this.query)(this.repository);
    const corrections: GitStep["items"] = [];
    for (const [key, [before, wanted]] of change) {
      const value = now ? (now.get(key) ?? null) : before;
      if (value === wanted) continue;
      corrections.push([key, wanted, value]);
      change.delete(key);
      left.set(key, why);
    }
    await keep(this.#stepOf(corrections), undefined);
  }

  #describeLeft(left: Map<string, string>): Pick<GitTakenBack, "left" | "leftFiles"> {
    const keys = [...left.keys()];
    const where = this.repository && ` in ${this.repository}`;
    const reasons = Array.from(new Set(left.values()), (why) => ({
      why,
      names: some(keys.filter((key) => left.get(key) === why).map(itemName)) + where,
    }));
    return { left: reasons, leftFiles: this.filesOf(keys) };
  }
}

export class GitTakeBack {
  private constructor(
    private readonly steps: GitStep[],
    private readonly parts: RepositoryTakeBack[],
  ) {}

  /** `source` has the steps' packs. Undefined if the steps come to nothing, or git is missing. */
  static of(source: Journal, steps: GitStep[], query: GitQuery | undefined): GitTakeBack | undefined {
    if (!query) return undefined;
    const all = Array.from(byRepository(steps), ([name, own]) => new RepositoryTakeBack(source, name, own, query));
    const parts = all.filter(({ made }) => made.size > 0);
    return parts.length > 0 ? new GitTakeBack(steps, parts) : undefined;
  }

  /** Git's files for the items, which the edit rules are asked about. */
  get files(): string[] {
    return this.parts.flatMap((part) => part.filesOf(part.made.keys()));
  }

  /** For a prompt: what is to be taken back, as a line that goes. */
  get diff(): string {
    const asFile = (text: string): Version => ({
      entry: { kind: "file", mode: 0, size: text.length },
      data: Buffer.from(text),
    });
    return unifiedDiff(".git", asFile(`${describeGit(this.steps)}\n`), asFile(""));
  }

  /** The project's files that git may have rewritten with these steps, as a checkout or a stash does. */
  async rewrittenFiles(): Promise<Set<string>> {
    return new Set((await Promise.all(this.parts.map((part) => part.rewrittenFiles()))).flat());
  }

  /** One in any of the repositories stops all, since a submodule's commit goes with the entry that names it. */
  async obstacle(): Promise<GitObstacle | undefined> {
    const obstacles = await Promise.all(this.parts.map((part) => part.obstacle()));
    return obstacles.find((each) => each?.isLasting) ?? obstacles.find(Boolean);
  }

  async apply(areFilesBack: boolean, keep: KeepGitStep): Promise<GitTakenBack> {
    const results: PartTakenBack[] = [];
    for (const part of this.parts) results.push(await part.apply(areFilesBack, keep));
    return {
      line: describeGit(results.flatMap(({ step }) => step ?? [])),
      left: results.flatMap(({ left }) => left),
      leftFiles: results.flatMap(({ leftFiles }) => leftFiles),
      concluded: results.find(({ concluded }) => concluded)?.concluded,
    };
  }
}
