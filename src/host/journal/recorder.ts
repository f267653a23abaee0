import { CodeModeError, invalid } from "../../core/errors.js";
import { shownPath } from "../../core/paths.js";
import { count, some } from "../../core/text.js";
import { Changer } from "../files/changer.js";
import { type Entry, inspectQuietly, isSame } from "../files/entry.js";
import type { Scope } from "../scope.js";
import { CommandChanges } from "./command-changes.js";
import { changedSettings, gitSettings } from "./git-settings.js";
import { journalFile, newRunId } from "./history.js";
import { Journal } from "./journal.js";
import { restore } from "./restore.js";
import { type Sealed, seal } from "./seal.js";

/** One undo step while it is being recorded. */
interface Recording {
  journal: Journal;
  undoes: string[];
  hasOwnChanges: boolean;
}

/** Owns a scope's journals and its transaction. A run has one journal; `createSdk` has one for each change or transaction. */
export class Recorder {
  #ofRun: Recording | undefined;
  #transaction: { id: number; recording: Recording; saved: Map<string, Entry> } | undefined;
  #transactions = 0;
  #commandChanges: CommandChanges | undefined;
  #gitSettings: Map<string, string> | undefined;
  readonly #lost = new Map<string, string>();

  constructor(private readonly scope: Scope) {}

  /** The runs that this one has taken back so far. */
  get undone(): string[] {
    return this.#ofRun?.undoes ?? [];
  }

  #recording(): Recording {
    if (this.#ofRun) return this.#ofRun;
    const { run, site, session } = this.scope;
    const about = { runId: run?.runId ?? newRunId(), sessionID: session.id, description: run?.description };
    const recording = {
      journal: Journal.start(journalFile(site.project, about.runId), about),
      undoes: [],
      hasOwnChanges: false,
    };
    if (run) [this.#ofRun, this.#gitSettings] = [recording, gitSettings(site.project)];
    return recording;
  }

  #changer({ journal }: Recording, saved?: Map<string, Entry>): Changer {
    return new Changer(journal, saved, (path, why) => this.#lost.set(path, why));
  }

  /** Runs a change that has passed the gate. `undoes` names the run that it takes back. */
  change<T>(transaction: number | undefined, work: (changer: Changer) => T, undoes?: string): T {
    this.scope.signal.throwIfAborted();
    const open = transaction === undefined ? undefined : this.#open(transaction);
    const recording = open?.recording ?? this.#recording();
    if (undoes) recording.undoes.push(undoes);
    else recording.hasOwnChanges = true;
    try {
      return work(this.#changer(recording, open?.saved));
    } finally {
      if (!open && !this.scope.run) this.#seal(recording, "ok");
    }
  }

  #open(id: number): { recording: Recording; saved: Map<string, Entry> } {
    if (this.#transaction?.id === id) return this.#transaction;
    throw new CodeModeError("ABORTED", "its transaction has ended.");
  }

  begin(): number {
    if (this.#transaction)
      throw invalid("it overlaps another transaction.", "Await each transaction before the next, or nest them.");
    this.#transaction = { id: ++this.#transactions, recording: this.#recording(), saved: new Map() };
    this.#transaction.recording.journal.markTransaction(true);
    return this.#transaction.id;
  }

  end(id: number, keep: boolean): void {
    const { recording, saved } = this.#open(id);
    this.#transaction = undefined;
    if (!keep && saved.size > 0) {
      const failed = [...restore(this.#changer(recording), recording.journal, saved)];
      const files = [...saved.keys()].filter((path) => recording.journal.tracks.get(path)?.previous.kind !== "folder");
      const left = failed.length
        ? ` It could not put back ${some(failed.map((path) => shownPath(this.scope.site.project, path)))}.`
        : "";
      const hasStaged = this.scope.commands.records.some(({ command }) => /\bgit (add|commit|mv|rm)\b/.test(command));
      const staged = hasStaged ? " What was staged or committed stays so." : "";
      this.scope.note(`The transaction was rolled back (${count(files.length, "path")}).${left}${staged}`);
    }
    recording.journal.markTransaction(false);
    if (!this.scope.run) this.#seal(recording, "ok");
  }

  /** Await this before starting anything that may change the project behind the journal's back. */
  async beforeCommand(): Promise<void> {
    if (!this.scope.run) return;
    this.#commandChanges ??= new CommandChanges(this.scope, this.#recording().journal);
    await this.#commandChanges.ready;
    this.scope.signal.throwIfAborted();
  }

  #seal({ journal, undoes, hasOwnChanges }: Recording, status: string): Sealed {
    for (const [path, { after }] of journal.tracks) {
      // An append leaves no hash, and only a file's first write leaves its bytes.
      if (journal.has(after) && !this.#commandChanges) continue;
      const now = inspectQuietly(path);
      if (!journal.has(after) || !isSame(after, now.entry)) journal.settle(path, now);
    }
    return seal(this.scope.site.project, journal, { status, undoes, isUndo: undoes.length > 0 && !hasOwnChanges });
  }

  /** Call it once the commands have ended. */
  async finish(status: string): Promise<Sealed> {
    if (this.#transaction) this.end(this.#transaction.id, false);
    if (!this.#ofRun) return { runId: this.scope.run?.runId ?? "", changes: [] };
    await this.#commandChanges?.compare();
    const { project } = this.scope.site;
    const names = (paths: string[]): string => some(paths.map((path) => shownPath(project, path)));
    const { journal, undoes } = this.#ofRun;
    const sealed = this.#seal(this.#ofRun, status);
    const lost = sealed.changes.map(({ path }) => path).filter((path) => journal.tracks.get(path)?.lost);
    if (lost.length > 0)
      this.scope.note(
        `The change to ${names(lost)} cannot be undone: ${this.#lost.get(lost[0] ?? "") ?? "it is too large to record"}.`,
      );
    if (undoes.length > 0 && sealed.changes.length > 0)
      this.scope.note(`fs.undo("${sealed.runId}") takes this undo back.`);
    const settings = this.#gitSettings?.size ? changedSettings(this.#gitSettings, gitSettings(project)) : [];
    if (settings.length > 0)
      this.scope.note(`This run changed git's hooks or config, which the user's own git obeys: ${names(settings)}.`);
    return sealed;
  }
}
