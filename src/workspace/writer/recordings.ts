// The undo steps that a writer is recording, by run id.

import { rmSync } from "node:fs";
import type { Responding } from "../../core/requests/responder.js";
import { attempt } from "../../core/trace.js";
import { Journal } from "../journal/journal.js";
import type { Repair } from "../journal/recover.js";
import { mendJournal } from "../journal/recover.js";
import type { Recorded, WriterSetup } from "./messages.js";
import type { Shared } from "./recording.js";
import { Recording } from "./recording.js";

export class Recordings {
  readonly #byRunId = new Map<string, Promise<Recording>>();

  constructor(
    private readonly setup: WriterSetup,
    private readonly shared: Shared,
  ) {}

  /** A journal that is already there was an earlier writer's, which has been killed. It is mended and continued. */
  async #open({ run, isTransactional }: Recorded, request: Responding<Repair>): Promise<Recording> {
    const { project, host } = this.setup;
    let journal = Journal.open(project, run.runId);
    if (journal.header) {
      const { repair } = await this.shared.lock.holding(() => mendJournal(journal));
      if (repair) request.report(repair);
    } else {
      journal.close();
      attempt("removing an empty journal", () => rmSync(journal.file, { force: true }));
      journal = Journal.start(project, run, host);
    }
    if (isTransactional && !journal.transaction) journal.markTransaction(true);
    return new Recording(journal, this.shared);
  }

  /** The run's recording, which its first request opens. */
  of(recorded: Recorded, request: Responding<Repair>): Promise<Recording> {
    const { runId } = recorded.run;
    const recording = this.#byRunId.get(runId) ?? this.#open(recorded, request);
    this.#byRunId.set(runId, recording);
    return recording;
  }

  /** Runs `work` on the run's recording, under the project's lock. */
  async locked<T>(
    recorded: Recorded,
    request: Responding<Repair>,
    work: (recording: Recording) => Promise<T> | T,
  ): Promise<T> {
    const recording = await this.of(recorded, request);
    recording.unfinishedWork.add();
    try {
      return await this.shared.lock.holding(async () => {
        this.shared.betweenFiles();
        return work(recording);
      }, request.signal);
    } finally {
      recording.unfinishedWork.done();
    }
  }

  forget({ run }: Recorded): void {
    this.#byRunId.delete(run.runId);
  }

  /** For when the host has gone without finishing its runs. */
  async abandon(): Promise<void> {
    await Promise.allSettled(Array.from(this.#byRunId.values(), async (recording) => (await recording).abandon()));
  }
}
