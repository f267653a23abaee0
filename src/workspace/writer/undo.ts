// An undo, from choosing its run to saying what came of it.

import { dirname } from "node:path";
import { hasCode, reasonOf } from "../../core/errors.js";
import { namesOf } from "../../core/files.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Applying } from "../change-set/apply.js";
import { applyWhatIsPossible } from "../change-set/apply.js";
import type { TakeBackPlan } from "../change-set/take-back.js";
import { changedSince, holdsOtherFiles, planTakeBack } from "../change-set/take-back.js";
import type { Doubt } from "../commands/authorship.js";
import type { KeepGitStep } from "../git-state/take-back.js";
import { GitTakeBack } from "../git-state/take-back.js";
import type { Summary } from "../journal/history.js";
import { Journal } from "../journal/journal.js";
import type { NetChange } from "../journal/net-changes.js";
import { addToSample, type Sample, sampleOf } from "../sample.js";
import type { Undone } from "./messages.js";

export class PlannedUndo {
  private constructor(
    readonly summary: Summary,
    private readonly source: Journal,
    readonly plan: TakeBackPlan,
    readonly git: GitTakeBack | undefined,
  ) {}

  static async of(
    summary: Summary,
    { project, totalRoom: room }: Journal,
    query: GitQuery | undefined,
    signal: AbortSignal,
  ): Promise<PlannedUndo> {
    const source = Journal.open(project, summary.runId);
    try {
      const plan = await planTakeBack(source.netChanges, source, { room, signal });
      return new PlannedUndo(summary, source, plan, GitTakeBack.of(source, source.gitSteps, query));
    } catch (error) {
      source.close();
      throw error;
    }
  }

  /** The paths that the rules are asked about. Other folders change only with what is in them. */
  get pathsToJudge(): string[] {
    const parents = new Set(Array.from(this.plan.restored, dirname));
    const isFolder = (path: string): boolean => {
      const { before, after } = this.source.netChanges.get(path) as NetChange;
      return [before, after].every(({ kind }) => kind === "folder" || kind === "absent");
    };
    const paths = [...this.plan.restored].filter((path) => !parents.has(path) || !isFolder(path));
    return paths.concat(this.plan.copies, this.git?.files ?? []);
  }

  get unguarded(): string[] {
    return (this.git?.files ?? []).filter((path) => !this.plan.restored.has(path));
  }

  /** Throws if the disk is full, since the run is then still to be undone. */
  async apply(applying: Applying): Promise<Omit<Undone, "advice">> {
    const obstacle = await this.git?.obstacle();
    if (obstacle) {
      const paths = [...this.summary.changes.map(({ path }) => path), ...(this.git?.files ?? [])];
      const skipped = paths.map((path) => ({ path, reason: obstacle.why }));
      return { restored: [], skipped, partly: [], obstacle, hasChanged: false };
    }
    const files = await this.#applyFiles(applying);
    const { journal } = applying.journaler;
    const keep: KeepGitStep = (step, pack) => {
      journal.append({ git: step, isTakingBack: true }, pack ? [pack] : []);
      return journal;
    };
    const git = await this.git?.apply({ areFilesBack: files.skipped.length === 0, mayChangeGuarded: true, keep });
    if (git?.line) await this.#removeEmptiedFolders(applying);
    const merged = sampleOf(this.plan.merged.filter((path) => !this.plan.left.has(path)));
    const hasChanged = files.restored.length > 0 || git?.line !== undefined;
    return { ...files, partly: this.plan.partly.slice(0, 5), merged, doubts: this.#doubts(), git, hasChanged };
  }

  /** The folders that the run made, and that only a `.git` kept from going. */
  async #removeEmptiedFolders(applying: Applying): Promise<void> {
    const full = [...this.plan.left].filter(([, why]) => why === holdsOtherFiles).map(([path]) => path);
    for (const path of full.sort().reverse()) {
      const { before, after } = this.source.netChanges.get(path) as NetChange;
      if (before.kind !== "absent" || namesOf(path).length > 0) continue;
      await applyWhatIsPossible([{ path, before: after, after: before }], applying);
    }
  }

  #doubts(): Doubt[] {
    const byKeptAs = new Map<string, Sample>();
    for (const path of this.plan.left.keys()) {
      const keptAs = this.source.netChanges.get(path)?.disputed?.keptAs;
      if (keptAs) byKeptAs.set(keptAs, addToSample(byKeptAs.get(keptAs), path));
    }
    return Array.from(byKeptAs, ([keptAs, paths]) => {
      const wasKilled = this.source.netChanges.get(paths.first[0] ?? "")?.disputed?.wasKilled;
      return { kind: wasKilled ? "killed" : "disputed", keptAs, paths };
    });
  }

  async #applyFiles(applying: Applying): Promise<Pick<Undone, "restored" | "skipped">> {
    const { changes, restored, left } = this.plan;
    for (const [path, error] of await applyWhatIsPossible(changes, applying)) {
      if (hasCode(error, "ENOSPC", "EDQUOT")) throw error;
      left.set(path, hasCode(error, "ESTALE") ? changedSince : reasonOf(error));
    }
    const result: Pick<Undone, "restored" | "skipped"> = { restored: [], skipped: [] };
    for (const { path } of this.summary.changes) {
      const reason = this.source.netChanges.has(path) ? left.get(path) : "it was not recorded";
      if (reason !== undefined) result.skipped.push({ path, reason });
      else if (restored.has(path)) result.restored.push(path);
    }
    return result;
  }

  close(): void {
    this.source.close();
  }
}
