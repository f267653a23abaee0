// What the project's other runs, in any process, have changed according to their journals.

import { existsSync } from "node:fs";
import { lstatOrNothing } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import type { Entry, Version } from "../change-set/entry.js";
import { hashOf, isSame, nothing } from "../change-set/entry.js";
import { runIds, summaryFile } from "./history.js";
import { Journal, journalFile, spentFile } from "./journal.js";
import type { Correction, Step } from "./net-changes.js";

export interface OtherRunsStep {
  runId: string;
  time: number;
  before: Entry;
  after: Entry;
}

/** A tool that is still at work has not said what it leaves, so anything may be that. */
export const isLeftBy = ({ after }: OtherRunsStep, entry: Entry): boolean =>
  after.kind === "other" || isSame(after, entry);

interface Steps {
  byPath: Map<string, OtherRunsStep[]>;
  git: Journal["gitSteps"];
}

/** A file's time may lag behind the clock that steps are stamped with. */
const fileTimeLagMs = 3_000;

/** The steps that other runs have made since one run began. */
export class OtherRuns {
  readonly #runs = new Map<string, Steps & { size: number }>();
  readonly #opened = new Map<string, Journal>();
  /** The runs that had ended before that, whose journals need no second look. */
  readonly #past = new Set<string>();

  constructor(
    private readonly project: Project,
    private readonly ownRunId: string,
    private readonly since: number,
  ) {}

  /** Reads the journals that have grown. */
  refresh(): this {
    for (const runId of runIds(this.project, ".journal", ".spent")) {
      if (runId === this.ownRunId || this.#past.has(runId)) continue;
      const stat = lstatOrNothing(journalFile(this.project, runId)) ?? lstatOrNothing(spentFile(this.project, runId));
      if (!stat || stat.size === this.#runs.get(runId)?.size) continue;
      const isRecent = stat.mtimeMs > this.since - fileTimeLagMs;
      if (isRecent) this.#runs.set(runId, { size: stat.size, ...this.#read(runId) });
      else if (existsSync(summaryFile(this.project, runId))) this.#past.add(runId);
    }
    return this;
  }

  #read(runId: string): Steps {
    const byPath = new Map<string, OtherRunsStep[]>();
    const add = (path: string, step: OtherRunsStep): void => {
      const steps = byPath.get(path) ?? [];
      steps.push(step);
      byPath.set(path, steps);
    };
    const onStep = (step: Step | Correction, time: number): void => {
      if (time < this.since) return;
      if ("settles" in step) {
        const last = byPath.get(step.path)?.at(-1);
        if (last) last.after = step.after;
        return;
      }
      const { path, before, after, movedFrom } = step;
      // A step may only tell what a file holds, or be one that its run cannot answer for.
      const isRestatement = isSame(before, after) && (after.kind !== "file" || hashOf(after) !== undefined);
      if ((isRestatement && !movedFrom) || step.disputed) return;
      add(path, { runId, time, before, after });
      if (movedFrom) add(movedFrom, { runId, time, before: after, after: nothing });
    };
    const journal = Journal.open(this.project, runId, { onStep });
    journal.close();
    // A journal that only keeps overwritten bytes describes no change of its own.
    return journal.header?.keptFor ? { byPath: new Map(), git: [] } : { byPath, git: journal.gitSteps };
  }

  /** The steps that changed the path from that time on, oldest first. */
  stepsOn(path: string, since: number): OtherRunsStep[] {
    const steps = [...this.#runs.values()].flatMap(({ byPath }) => byPath.get(path) ?? []);
    return steps.filter(({ time }) => time >= since).sort((a, b) => a.time - b.time);
  }

  /** The same for git's own state. */
  gitSteps(since: number): Journal["gitSteps"] {
    const steps = [...this.#runs.values()].flatMap(({ git }) => git);
    return steps.filter(({ time }) => time >= since).sort((a, b) => a.time - b.time);
  }

  /** The step's `before` or `after`, with its bytes if that run kept them. */
  load({ runId }: OtherRunsStep, entry: Entry): Version {
    const journal = this.#opened.get(runId) ?? Journal.open(this.project, runId);
    this.#opened.set(runId, journal);
    return journal.load(entry);
  }

  close(): void {
    for (const journal of this.#opened.values()) journal.close();
    this.#opened.clear();
  }
}
