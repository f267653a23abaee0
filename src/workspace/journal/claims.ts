// What other runs of the project, in any process, say that they changed.

import { existsSync } from "node:fs";
import { lstatOrNothing } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import type { Entry, Version } from "../change-set/entry.js";
import { nothing } from "../change-set/entry.js";
import { runIds, summaryFile } from "./history.js";
import { Journal, journalFile, spentFile } from "./journal.js";
import type { Settling, Step } from "./tracks.js";

export interface Claim {
  runId: string;
  time: number;
  before: Entry;
  after: Entry;
  by?: "command";
}

/** A file's time may lag behind the clock that steps are stamped with. */
const fileTimeLagMs = 3_000;

/** The steps of other runs since one began. */
export class Claims {
  readonly #runs = new Map<string, { size: number; byPath: Map<string, Claim[]> }>();
  readonly #opened = new Map<string, Journal>();
  /** Those that had ended before. */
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
      if (isRecent) this.#runs.set(runId, { size: stat.size, byPath: this.#read(runId) });
      else if (existsSync(summaryFile(this.project, runId))) this.#past.add(runId);
    }
    return this;
  }

  #read(runId: string): Map<string, Claim[]> {
    const byPath = new Map<string, Claim[]>();
    const add = (path: string, claim: Claim): void => {
      if (byPath.has(path)) byPath.get(path)?.push(claim);
      else byPath.set(path, [claim]);
    };
    const onStep = (step: Step | Settling, time: number): void => {
      if (time < this.since) return;
      if ("settles" in step) {
        const last = byPath.get(step.path)?.at(-1);
        if (last) last.after = step.after;
        return;
      }
      const { path, before, after, by, movedFrom } = step;
      add(path, { runId, time, before, after, by });
      if (movedFrom) add(movedFrom, { runId, time, before: after, after: nothing, by });
    };
    const journal = Journal.open(this.project, runId, { onStep });
    journal.close();
    return journal.header?.keptFor ? new Map() : byPath;
  }

  /** Oldest first. */
  on(path: string, since: number): Claim[] {
    const claims = [...this.#runs.values()].flatMap(({ byPath }) => byPath.get(path) ?? []);
    return claims.filter(({ time }) => time >= since).sort((a, b) => a.time - b.time);
  }

  /** One of the claim's entries, with its bytes if that run kept them. */
  load({ runId }: Claim, entry: Entry): Version {
    const journal = this.#opened.get(runId) ?? Journal.open(this.project, runId);
    this.#opened.set(runId, journal);
    return journal.load(entry);
  }

  close(): void {
    for (const journal of this.#opened.values()) journal.close();
    this.#opened.clear();
  }
}
