// What a run's commands changed, found by comparing the project before the first of them and after the last.

import { setImmediate as nextTurn } from "node:timers/promises";
import { toFailure } from "../../core/errors.js";
import { announcePresence } from "../../core/lock.js";
import { shownPath } from "../../core/paths.js";
import { inSlices, isSliceOver } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Version } from "../change-set/entry.js";
import { absent, hasSameBytes, inspectQuietly, isSame } from "../change-set/entry.js";
import type { Comparison, Difference } from "../files/differences.js";
import { misnamedNote } from "../files/misnamed.js";
import type { Snapshot } from "../files/snapshot.js";
import type { Snapshots } from "../files/snapshots.js";
import type { UnwatchedChange } from "../files/unwatched.js";
import { unwatchedChanges } from "../files/unwatched.js";
import type { Journal } from "../journal/journal.js";
import { watchersFolder } from "../journal/journal.js";
import { tooLarge } from "../journal/journaler.js";
import type { NetChange, Step } from "../journal/net-changes.js";
import { hasChanged } from "../journal/net-changes.js";
import type { OtherRuns } from "../journal/other-runs.js";
import type { ProjectLock } from "../journal/project-lock.js";
import type { Sample } from "../sample.js";
import { addToSample } from "../sample.js";
import { keepDestroyedLargeFiles, openLargeFiles } from "./large-files.js";

export interface CommandFindings {
  /** Why some or all of their changes are not known. */
  gaps: string[];
  /** The paths that a run with commands of its own has listed already, by that run's id. */
  listedByOthers: Record<string, Sample>;
  unwatched?: UnwatchedChange[];
}

export const unwatchedNote = (why: string): string =>
  `What commands changed is not shown and cannot be undone: ${why}.`;

export class CommandChanges {
  readonly ready: Promise<void>;
  readonly #findings: CommandFindings = { gaps: [], listedByOthers: {} };
  readonly #stopWatching: (() => void) | undefined;
  #snapshot: Snapshot | undefined;
  /** For these the journal has something older than the snapshot. */
  #changedBeforeSnapshot = new Set<string>();

  constructor(
    private readonly journal: Journal,
    private readonly otherRuns: OtherRuns,
    private readonly snapshots: Snapshots,
    private readonly lock: ProjectLock,
    private readonly query: GitQuery | undefined,
    signal: AbortSignal,
  ) {
    this.#stopWatching = attempt("announcing a watch", () => announcePresence(watchersFolder(journal.project)));
    this.ready = this.#take(signal).catch((error) => {
      if (!signal.aborted) this.#findings.gaps.push(unwatchedNote(toFailure(error).message.replace(/\.$/, "")));
    });
  }

  async #take(signal: AbortSignal): Promise<void> {
    const { netChanges } = this.journal;
    if (netChanges.size > 0)
      await this.lock.holding(() => inSlices(netChanges, (each) => this.#markOthersChange(...each)), signal);
    this.#snapshot = await this.snapshots.snapshot(this.query, signal);
    this.#changedBeforeSnapshot = new Set(netChanges.keys());
    await openLargeFiles(this.#snapshot.seen, this.journal);
  }

  /** No command has run yet, so a file that is not as the script left it is someone else's work, such as during a prompt. */
  #markOthersChange(path: string, { after, movedFrom }: NetChange): void {
    if (movedFrom !== undefined || after.kind !== "file") return;
    const now = inspectQuietly(path);
    if (!isSame(now.entry, after))
      this.#record({ path, before: now.entry, after: now.entry, interposed: "other" }, now, now);
  }

  /** Adds to the journal whatever differs now. Call it once, when the commands have ended. */
  async finish(isJournalOpen = (): boolean => true): Promise<CommandFindings> {
    await this.ready;
    try {
      const comparison = this.#snapshot && (await this.#compare(this.#snapshot));
      if (comparison?.isEmpty !== false && this.journal.netChanges.size === 0) return this.#findings;
      // While the lock is held, every change that another run has made is in its journal.
      await this.lock.holding(async () => isJournalOpen() && this.#recordAll(comparison));
      return this.#findings;
    } finally {
      this.snapshots.release();
      this.#stopWatching?.();
    }
  }

  async #recordAll(comparison: Comparison | undefined): Promise<void> {
    const written = [...this.journal.netChanges];
    this.otherRuns.refresh();
    for await (const difference of comparison?.differences() ?? []) {
      this.#add(difference, this.#snapshot?.startedAt ?? 0);
      if (isSliceOver()) await nextTurn();
    }
    await inSlices(written, ([path, net]) => this.#catchUp(path, net));
    keepDestroyedLargeFiles(this.journal);
  }

  async #compare(snapshot: Snapshot): Promise<Comparison> {
    const { project } = this.journal;
    const { gaps } = this.#findings;
    const comparison = await this.snapshots.changedSince(snapshot);
    if (comparison.listingFailure)
      gaps.push(`The files that commands made are not shown and cannot be undone: ${comparison.listingFailure}.`);
    for (const [folder, why] of snapshot.watched.gaps)
      gaps.push(unwatchedNote(`in ${shownPath(project, folder)}, ${why}`));
    if (comparison.misread.length > 0)
      gaps.push(unwatchedNote(`${shownPath(project, comparison.misread[0] ?? "")} has a name that is not UTF-8`));
    const [escaped] = comparison.misnamed.keys();
    if (escaped) gaps.push(misnamedNote(shownPath(project, escaped)));
    this.#findings.unwatched = unwatchedChanges(snapshot);
    for (const { path, kind, isGone } of this.#findings.unwatched) {
      if (kind === "large" && isGone)
        gaps.push(unwatchedNote(`${shownPath(project, path)} had too many files to watch`));
    }
    return comparison;
  }

  /** The part of a difference that no other run has recorded. */
  #ownPart({ path, before, after }: Difference, since: number): { before: Version; after: Version } {
    const all = this.otherRuns.stepsOn(path, since);
    // Those that came while the snapshot was being taken are in it already.
    const steps = all.slice(all.findLastIndex((step) => isSame(step.after, before.entry)) + 1);
    const [first] = steps;
    const last = steps.at(-1);
    if (!first || !last) return { before, after };
    if (last.by === "command") {
      const { listedByOthers } = this.#findings;
      listedByOthers[last.runId] = addToSample(listedByOthers[last.runId], path);
    }
    if (isSame(last.after, after.entry)) return { before, after: this.otherRuns.load(first, first.before) };
    return { before: this.otherRuns.load(last, last.after), after };
  }

  #add(difference: Difference, since: number): void {
    const { path, movedFrom } = difference;
    const net = this.journal.netChanges.get(path);
    if (net?.movedTo !== undefined && net.by === "command") {
      this.journal.correct(path, difference.after);
    } else if (net) {
      this.#startEarlier(net, difference, since);
    } else {
      const { before, after } = this.#ownPart(difference, since);
      if (isSame(before.entry, after.entry) && !difference.isCompanion) return;
      const isFollowed =
        movedFrom !== undefined &&
        this.journal.netChanges.canMoveByName(movedFrom, path) &&
        this.otherRuns.stepsOn(movedFrom, since).length === 0;
      const lost =
        difference.lost ??
        (movedFrom !== undefined && !isFollowed ? "it was moved from a file that has no copy" : undefined);
      const step: Step = { path, before: before.entry, after: after.entry, by: "command", lost };
      this.#record(isFollowed ? { ...step, movedFrom } : step, before, after);
    }
  }

  /** A command may have changed a file before the script did. */
  #startEarlier(net: NetChange, { path, before }: Difference, since: number): void {
    const isMoved = net.movedFrom !== undefined || net.movedTo !== undefined;
    if (this.#changedBeforeSnapshot.has(path) || isMoved || isSame(net.before, before.entry)) return;
    if (this.otherRuns.stepsOn(path, since).some(({ time }) => time <= net.time)) return;
    const by = hasChanged(net) ? undefined : "command";
    this.#record({ path, before: before.entry, after: net.after, by, restarts: true }, before, absent, net.time);
  }

  /** A command may have changed a file after the script did. */
  #catchUp(path: string, net: NetChange): void {
    if (net.movedFrom !== undefined) return;
    const now = inspectQuietly(path);
    if (isSame(now.entry, net.after)) return;
    const last = this.otherRuns.stepsOn(path, net.time).at(-1);
    if (last && isSame(last.after, now.entry)) return;
    if (last) {
      const theirs = this.otherRuns.load(last, last.after);
      this.#record({ path, before: theirs.entry, after: now.entry, interposed: "other" }, theirs, now);
    } else if (hasChanged(net)) {
      this.journal.correct(path, now);
    } else {
      const step: Step = { path, before: net.before, after: now.entry, by: "command", restarts: true };
      this.#record(step, this.journal.load(net.before), now);
    }
  }

  #record(step: Step, before: Version, after: Version, time = Date.now()): void {
    const { journal } = this;
    const isKept = hasSameBytes(before.entry, after.entry) || journal.makeRoomFor(step.path, before);
    const lost = step.lost ?? (isKept ? undefined : tooLarge);
    const versions = [...(journal.fits(before) ? [before] : []), ...journal.forDiff(after)];
    journal.appendAnyway({ time, steps: [{ ...step, lost }] }, versions);
  }
}
