// Takes back what some steps did to git's state, for an undo or a rollback.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { reasonOf } from "../../core/errors.js";
import { pathOfName } from "../../core/paths.js";
import { some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Version } from "../change-set/entry.js";
import type { Git } from "../files/ask-git.js";
import { changedPrograms } from "../guarded/git-settings.js";
import { isInstallers } from "../guarded/judge.js";
import { hookNames } from "../guarded/locations.js";
import type { Journal } from "../journal/journal.js";
import type { GitChange, GitStep, Values } from "./change.js";
import {
  byRepository,
  describeGit,
  firstWord,
  groupOf,
  hooksKey,
  indexPath,
  indexPrefix,
  inRepository,
  isGroup,
  isLog,
  itemFile,
  itemName,
  itemsOf,
  linesOf,
  netChange,
  openKey,
  repositoryKey,
  settingOf,
  stashKey,
  textOf,
} from "./change.js";
import { bringBack, keptAt, setAside } from "./made.js";
import { filesInStashes, hasObjectsFor, keysDiffering, packLeftBehind, pushedTo } from "./objects.js";
import { OwnFiles } from "./own-files.js";
import type { GitPlan } from "./plan.js";
import { planGitTakeBack } from "./plan.js";
import { valuesOf } from "./settings.js";
import type { GitState } from "./state.js";
import {
  changeBetween,
  currentGit,
  gitIn,
  hasGitFile,
  headCommit,
  noState,
  readGitState,
  sharesRefs,
} from "./state.js";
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
}

/** Writes the step, and the pack that it names, to a journal, and returns the one that keeps it. Throws if it cannot. */
export type KeepGitStep = (step: GitStep, pack: Version | undefined) => Journal;

/** How the state is taken back. */
export interface GitTakingBack {
  /** Whether all the files that changed with it have been put back. */
  areFilesBack: boolean;
  /** Whether the `guarded` files have been asked about. Nobody is asked about a rollback. */
  mayChangeGuarded: boolean;
  keep: KeepGitStep;
}

/** Whether the change is to a hook or a setting that runs a program, other than as husky and Git LFS install them. */
function isGuarded(key: string, values: Values): boolean {
  const name = settingOf(key)?.name;
  if (name) {
    const settings = (value: string | null): Map<string, string[]> => new Map([[name, valuesOf(value)]]);
    const [old, fresh] = [settings(values[0]), settings(values[1])];
    // Where the run only added it, taking that back needs leave if adding it did.
    return (values[0] === null ? changedPrograms(old, fresh) : changedPrograms(fresh, old)).length > 0;
  }
  if (key !== hooksKey && !hookNames.has(key.replace(`${hooksKey}/`, ""))) return false;
  const files = values.flatMap((value) => Object.values(groupOf(value)?.files ?? {}));
  return !files.every((file) => isInstallers(key, { entry: { kind: "other" }, data: Buffer.from(textOf(file)) }));
}

/** One repository's part of a `GitTakenBack`, with what it changed as a step. */
type PartTakenBack = Omit<GitTakenBack, "line"> & { step?: GitStep };

/** One repository's part. */
class RepositoryTakeBack {
  readonly made: GitChange;
  readonly #root: string;
  readonly #git: Git;

  constructor(
    private readonly source: Journal,
    readonly repository: string,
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

  /** A repository that comes or goes whole stands for all that is in it. */
  get keys(): string[] {
    return this.made.has(repositoryKey) ? [repositoryKey] : [...this.made.keys()];
  }

  /** Whether the steps made the repository. */
  get isNew(): boolean {
    return this.made.get(repositoryKey)?.[0] === null;
  }

  /** The real paths of what it writes that may be guarded. An `include.path` can name any file. */
  get mayBeGuarded(): string[] {
    if (this.made.has(repositoryKey)) return this.isNew ? [] : [join(this.#root, ".git", "config")];
    const files = OwnFiles.of(this.source.project, this.#root);
    const items = [...this.made].filter(([key, values]) =>
      settingOf(key) || key.startsWith(hooksKey) ? isGuarded(key, values) : isGroup(key),
    );
    return items.flatMap(([key]) => files?.pathOf(key) ?? []);
  }

  #read(): Promise<GitState | undefined> {
    return readGitState(this.source.project, this.#root, this.#git);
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
    const state = await this.#read().catch(() => undefined);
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
  async apply(how: GitTakingBack): Promise<PartTakenBack> {
    try {
      const { change, left } = await (this.made.has(repositoryKey) ? this.#applyWhole(how) : this.#applyItems(how));
      return { ...this.#describeLeft(left), step: this.#stepOf(itemsOf(change)) };
    } catch (error) {
      return this.#describeLeft(new Map(this.keys.map((key) => [key, reasonOf(error)])));
    }
  }

  /** Sets aside a repository that the steps made, or brings back one that they set aside. */
  async #applyWhole({ areFilesBack, keep }: GitTakingBack): Promise<GitPlan> {
    const now = await this.#read();
    if (this.isNew === (now === undefined)) return { change: new Map(), left: new Map() };
    const parts: string[] = JSON.parse(this.made.get(repositoryKey)?.find(Boolean) ?? "[]");
    const change: GitChange = new Map(Array.from(this.made, ([key, [before, after]]) => [key, [after, before]]));
    const step = this.#stepOf(itemsOf(change));
    if (!now) {
      bringBack(parts, keptAt(this.source, this.steps.findLast((each) => each.setAside)?.setAside ?? ""));
      keep(step, undefined);
      return { change, left: new Map() };
    }
    if (!areFilesBack) throw new Error("not all files were put back");
    const present = changeBetween(noState, now, sharesRefs(this.source.project, this.#root));
    const isWorkedIn = [...present].some(([key, [, value]]) => value !== this.made.get(key)?.[1]);
    if (isWorkedIn) throw new Error("someone has worked in it since");
    const name = randomUUID();
    const folder = keptAt(keep({ ...step, setAside: name }, undefined), name);
    try {
      setAside(parts, folder);
    } catch (error) {
      keep(this.#stepOf(itemsOf(this.made)), undefined);
      throw error;
    }
    return { change, left: new Map() };
  }

  async #applyItems({ areFilesBack, mayChangeGuarded, keep }: GitTakingBack): Promise<GitPlan> {
    const { source } = this;
    const now = await this.#read();
    if (!now) throw new Error("the repository is gone");
    const plan = await planGitTakeBack(this.made, now, areFilesBack, (commit) =>
      keysDiffering(this.#git, this.steps[0]?.head ?? commit, commit).catch(ignoring("comparing two commits")),
    );
    for (const [key, [present, wanted]] of mayChangeGuarded ? [] : plan.change) {
      if (!isGuarded(key, [wanted, present])) continue;
      plan.change.delete(key);
      plan.left.set(key, "it is guarded, so only an undo takes it back");
    }
    if (plan.change.size === 0) return plan;
    const writer = await GitWriter.open(source.project, this.#root, this.query);
    const hasFiles = [...plan.change.keys()].some((key) => isGroup(key) || isLog(key));
    if (hasFiles || !(await hasObjectsFor(this.#git, plan.change))) {
      for (const { pack } of this.steps) {
        const data = pack && source.load(pack).data;
        if (data) await writer.unpack(data);
      }
      if (!(await hasObjectsFor(this.#git, plan.change))) throw new Error("git no longer has the objects");
    }
    const pack = await packLeftBehind(this.#git, plan.change, now);
    const reopens = plan.change.get(openKey)?.[0] === null || undefined;
    keep({ ...this.#stepOf(itemsOf(plan.change)), head: headCommit(now), reopens, pack: pack?.entry }, pack);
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
    keep(this.#stepOf(corrections), undefined);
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
    // New ones go first, the innermost before the others: a worktree's entry and its branch go only once it has.
    const inOrder = parts.toSorted((a, b) => a.repository.length - b.repository.length);
    const fresh = inOrder.filter(({ isNew }) => isNew).reverse();
    return parts.length > 0 ? new GitTakeBack(steps, [...fresh, ...inOrder.filter(({ isNew }) => !isNew)]) : undefined;
  }

  /** Git's files for the items, which the edit rules are asked about. */
  get files(): string[] {
    return this.parts.flatMap((part) => part.filesOf(part.keys));
  }

  get mayBeGuarded(): string[] {
    return [...new Set(this.parts.flatMap((part) => part.mayBeGuarded))];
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

  async apply(how: GitTakingBack): Promise<GitTakenBack> {
    const results: PartTakenBack[] = [];
    for (const part of this.parts) results.push(await part.apply(how));
    return {
      line: describeGit(results.flatMap(({ step }) => step ?? [])),
      left: results.flatMap(({ left }) => left),
      leftFiles: results.flatMap(({ leftFiles }) => leftFiles),
    };
  }
}
