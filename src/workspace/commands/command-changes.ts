// What a run's commands changed, found by comparing the project before the first of them and after the last.

import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { reasonOf } from "../../core/errors.js";
import { announcePresence } from "../../core/lock.js";
import { relativeTo, shownPath } from "../../core/paths.js";
import { inSlices, isSliceOver } from "../../core/queues.js";
import { attempt, ignoring } from "../../core/trace.js";
import type { CommandLine } from "../../policy/shell-names.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Version } from "../change-set/entry.js";
import { absent, hasSameBytes, inodeOf, inspectQuietly, isSame, unread } from "../change-set/entry.js";
import type { Comparison, Difference } from "../files/differences.js";
import { objectsOf } from "../files/git-objects.js";
import type { Snapshot } from "../files/snapshot.js";
import type { Snapshots } from "../files/snapshots.js";
import type { UnwatchedChange } from "../files/unwatched.js";
import { unwatchedChanges } from "../files/unwatched.js";
import { endangeredBy, mayPrune, mayRemoveFolders } from "../git-state/removals.js";
import type { RepositoryCopies } from "../git-state/repository-copies.js";
import type { Header } from "../journal/format.js";
import type { Journal } from "../journal/journal.js";
import { watchersFolder } from "../journal/journal.js";
import { whyUnkept } from "../journal/journaler.js";
import type { NetChange, Step } from "../journal/net-changes.js";
import { hasChanged } from "../journal/net-changes.js";
import { isLeftBy } from "../journal/other-runs.js";
import type { ProjectLock } from "../journal/project-lock.js";
import { keepOverwritten } from "../journal/seal.js";
import { sampleOf } from "../sample.js";
import type { Authorship, Doubt } from "./authorship.js";
import { saveWatch } from "./killed-watch.js";
import { keepDestroyedLargeFiles, openLargeFiles } from "./large-files.js";
import { linkBeforeCommand } from "./removal-links.js";
import { unkeptBy } from "./unkept.js";

/** The repositories that commands have made since a time of the files' clock, and a git to read them with. */
export interface MadeRepositories {
  roots: string[];
  sinceMs: number;
  query: GitQuery;
}

/** What one comparison has found that the commands changed. */
export interface FoundSteps {
  /** The latest change of each of these paths. */
  latest: Step[];
  /** By path: a change that came before the script's first. It ends with what the script found. */
  earlier: Map<string, Step>;
  made?: MadeRepositories;
}

/** What one comparison gathers as it goes. */
interface Pass extends FoundSteps {
  /** The run goes on, so the next comparison must start from what others have left. */
  isFollowed: boolean;
  doubtful: Record<Doubt["kind"], Step[]>;
  /** Folders that have come or gone. They are judged last, by the files in them. */
  folders: Difference[];
  foldersOfOwn: Set<string>;
  foldersOfOthers: Set<string>;
  /** Of the files with several names that the script has written. The times of their other names are the script's doing. */
  writtenInodes: Set<number>;
}

function addFoldersOf(path: string, folders: Set<string>): void {
  for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
}

export interface CommandFindings {
  /** Why some or all of their changes are not known. */
  gaps: string[];
  doubts: Doubt[];
  unwatched?: UnwatchedChange[];
  made?: MadeRepositories;
}

export const unwatchedNote = (why: string): string =>
  `What commands changed is not shown and cannot be undone: ${why}.`;

export class CommandChanges {
  readonly ready: Promise<void>;
  readonly #findings: CommandFindings = { gaps: [], doubts: [] };
  readonly #stopWatching: (() => void) | undefined;
  /** By the text of a command that has not ended. */
  readonly #dropLinks = new Map<string, () => void>();
  #snapshot: Snapshot | undefined;
  #dropSavedWatch: (() => void) | undefined;
  /** For these the journal knows better than the snapshot what they held at first. */
  #settled = new Set<string>();

  constructor(
    private readonly journal: Journal,
    private readonly authorship: Authorship,
    private readonly snapshots: Snapshots,
    private readonly lock: ProjectLock,
    private readonly repositories: RepositoryCopies,
    private readonly query: GitQuery | undefined,
    signal: AbortSignal,
  ) {
    this.#stopWatching = attempt("announcing a watch", () => announcePresence(watchersFolder(journal.project)));
    this.ready = this.#take(signal).catch((error) => {
      if (!signal.aborted) this.#findings.gaps.push(unwatchedNote(reasonOf(error)));
    });
  }

  async #take(signal: AbortSignal): Promise<void> {
    const { netChanges } = this.journal;
    if (netChanges.size > 0)
      await this.lock.holding(() => inSlices(netChanges, (each) => this.#markOthersChange(...each)), signal);
    this.#snapshot = await this.snapshots.snapshot(this.query, signal);
    this.#settled = new Set(netChanges.keys());
    await openLargeFiles(this.#snapshot.seen, this.journal);
    const saving = saveWatch(this.journal.header as Header, this.#snapshot);
    this.#dropSavedWatch = await saving.catch(ignoring("saving a snapshot"));
  }

  /** No command has run yet, so a file that is not as the script left it is someone else's work, such as during a prompt. */
  #markOthersChange(path: string, { after, movedFrom }: NetChange): void {
    if (movedFrom !== undefined || after.kind !== "file") return;
    const now = inspectQuietly(path);
    if (!isSame(now.entry, after)) this.#restate(path, now);
  }

  /** The folders of the submodules and nested repositories that git can read, from the project's root. */
  get innerRepositories(): string[] {
    const { worktree } = this.journal.project;
    const { repositories = [], gaps } = this.#snapshot?.watched ?? {};
    return repositories
      .filter((root) => root !== worktree && !gaps?.has(root))
      .map((root) => relativeTo(worktree, root));
  }

  /** Call it once `ready`, before a command that may remove folders or prune objects. */
  async keepRepositories(command: CommandLine): Promise<void> {
    const { project } = this.journal;
    const roots = this.#snapshot?.watched.repositories ?? [];
    if (mayRemoveFolders(command.text)) {
      for (const root of endangeredBy(command, roots, project.worktree)) await this.repositories.keep(root);
    }
    if (!mayPrune(command.text)) return;
    for (const root of roots)
      await this.repositories.keepObjects(objectsOf(project, root).objects).catch(ignoring("linking git's objects"));
  }

  /** Copies the large files that the command would write over, and returns what it would destroy for good. Call it once `ready`. */
  unkeptBy(command: CommandLine): string[] {
    return unkeptBy(command, this.#snapshot, this.journal);
  }

  /** Call it once `ready`, and `afterCommand` when the command has ended. */
  async linkBefore(command: CommandLine): Promise<void> {
    if (!this.#snapshot || this.#dropLinks.has(command.text)) return;
    this.#dropLinks.set(command.text, await linkBeforeCommand(command, this.#snapshot.seen, this.journal));
  }

  afterCommand(text: string): void {
    this.#dropLinks.get(text)?.();
    this.#dropLinks.delete(text);
  }

  /** Adds to the journal what the commands have changed so far. Call it once `ready`, with the project's lock held. */
  async recordSoFar(): Promise<FoundSteps> {
    const comparing = this.#snapshot && this.snapshots.changedSince(this.#snapshot);
    return this.#recordAll(await comparing?.catch(ignoring("comparing the project")), true);
  }

  /** Adds to the journal whatever differs now. Call it once, when the commands have ended. */
  async finish(isJournalOpen = (): boolean => true): Promise<CommandFindings> {
    await this.ready;
    for (const text of this.#dropLinks.keys()) this.afterCommand(text);
    try {
      const comparison = this.#snapshot && (await this.snapshots.changedSince(this.#snapshot));
      if (this.#snapshot && comparison) this.#noteGaps(this.#snapshot, comparison);
      const isUnchanged = comparison?.isEmpty !== false && !this.repositories.isAnyGone;
      if (isUnchanged && this.journal.netChanges.size === 0) return this.#findings;
      // While the lock is held, every change that another run has made is in its journal.
      const pass = await this.lock.holding(async () =>
        isJournalOpen() ? this.#recordAll(comparison, false) : undefined,
      );
      return { ...this.#findings, made: pass?.made };
    } finally {
      attempt("dropping a saved snapshot", () => this.#dropSavedWatch?.());
      this.snapshots.release();
      this.#stopWatching?.();
    }
  }

  async #recordAll(comparison: Comparison | undefined, isFollowed: boolean): Promise<FoundSteps> {
    const { netChanges } = this.journal;
    const since = this.#snapshot?.startedAt ?? 0;
    const written = [...netChanges];
    const pass: Pass = {
      isFollowed,
      latest: [],
      earlier: new Map(),
      doubtful: { disputed: [], overwritten: [], killed: [] },
      folders: [],
      foldersOfOwn: new Set(),
      foldersOfOthers: new Set(),
      writtenInodes: new Set(written.flatMap(([, { after }]) => inodeOf(after) ?? [])),
    };
    const onLost = (path: string, why: string): void => {
      this.#findings.gaps.push(unwatchedNote(`${shownPath(this.journal.project, path)} was removed, and ${why}`));
    };
    this.authorship.refresh();
    for await (const difference of comparison?.differences() ?? []) {
      this.#add(difference, since, pass);
      if (isSliceOver()) await nextTurn();
    }
    await inSlices(this.repositories.differences(onLost), (difference) => this.#add(difference, since, pass));
    await inSlices(pass.folders, (difference) => this.#addFolder(difference, since, pass));
    await inSlices(written, ([path, net]) => this.#catchUp(path, net, pass));
    keepDestroyedLargeFiles(this.journal);
    await this.#keepDoubtful("overwritten", pass);
    await this.#keepDoubtful("disputed", pass);
    if (isFollowed) this.#settled = new Set(netChanges.keys());
    return { ...pass, made: this.#madeAmong(comparison?.newRepositories ?? [], since) };
  }

  #madeAmong(found: string[], since: number): MadeRepositories | undefined {
    const { query } = this;
    const roots = found.filter((root) => {
      const dotGit = join(root, ".git");
      const isScripts = this.journal.netChanges.has(dotGit);
      return !isScripts && this.authorship.of(dotGit, inspectQuietly(dotGit, unread), since) === "command";
    });
    return query && roots.length > 0 ? { roots, sinceMs: this.#snapshot?.markerMs ?? since, query } : undefined;
  }

  #noteGaps(snapshot: Snapshot, comparison: Comparison): void {
    const { project } = this.journal;
    const { gaps } = this.#findings;
    if (comparison.listingFailure)
      gaps.push(`The files that commands made are not shown and cannot be undone: ${comparison.listingFailure}.`);
    for (const [folder, why] of snapshot.watched.gaps)
      gaps.push(unwatchedNote(`in ${shownPath(project, folder)}, ${why}`));
    this.#findings.unwatched = unwatchedChanges(snapshot);
    for (const { path, kind, isGone } of this.#findings.unwatched) {
      if (kind === "large" && isGone)
        gaps.push(unwatchedNote(`${shownPath(project, path)} had too many files to watch`));
    }
  }

  /** The part of a difference that no other run or tool has recorded. */
  #unrecordedPart({ path, before, after }: Difference, since: number): { before: Version; after: Version } {
    const { otherRuns } = this.authorship;
    const all = otherRuns.stepsOn(path, since);
    // Those that came while the snapshot was being taken are in it already.
    const steps = all.slice(all.findLastIndex((step) => isSame(step.after, before.entry)) + 1);
    const [first] = steps;
    const last = steps.at(-1);
    if (!first || !last) return { before, after };
    if (isLeftBy(last, after.entry)) return { before, after: otherRuns.load(first, first.before) };
    return { before: otherRuns.load(last, last.after), after };
  }

  #add(difference: Difference, since: number, pass: Pass): void {
    const { path, movedFrom } = difference;
    const net = this.journal.netChanges.get(path);
    if (net?.movedTo !== undefined && net.by === "command") {
      this.journal.correct(path, difference.after);
      return;
    }
    if (net) {
      this.#startEarlier(net, difference, since, pass);
      return;
    }
    const { before, after } = this.#unrecordedPart(difference, since);
    if (isSame(before.entry, after.entry) && !difference.isCompanion) {
      addFoldersOf(path, pass.foldersOfOthers);
      return;
    }
    if ([before, after].every(({ entry }) => entry.kind === "folder" || entry.kind === "absent")) {
      pass.folders.push({ path, before, after });
      return;
    }

    const isMoveByName =
      movedFrom !== undefined &&
      this.journal.netChanges.canMoveByName(movedFrom, path) &&
      this.authorship.otherRuns.stepsOn(movedFrom, since).length === 0;
    const lost =
      difference.lost ??
      (movedFrom !== undefined && !isMoveByName ? "it was moved from a file that has no copy" : undefined);
    const step: Step = { path, before: before.entry, after: after.entry, by: "command", lost };
    // Nothing has the bytes of a moved file, so its move must be known whoever made it.
    const isRuns = isMoveByName || pass.writtenInodes.has(inodeOf(after.entry) ?? -1);
    const author = isRuns ? "command" : this.authorship.of(path, after, since);
    addFoldersOf(path, author === "command" ? pass.foldersOfOwn : pass.foldersOfOthers);
    if (author === "command") {
      this.#recordLatest(isMoveByName ? { ...step, movedFrom } : step, before, after, pass);
    } else if (author === "disputed") {
      this.#doubt("disputed", step, before, after, pass);
    } else {
      this.#doubtIfNamed(step, before, after, pass);
      if (pass.isFollowed && difference.after.data) this.#restate(path, difference.after);
    }
  }

  #addFolder({ path, before, after }: Difference, since: number, pass: Pass): void {
    const isOwn =
      pass.foldersOfOwn.has(path) ||
      (!pass.foldersOfOthers.has(path) && this.authorship.of(path, after, since) === "command");
    if (isOwn)
      this.#recordLatest({ path, before: before.entry, after: after.entry, by: "command" }, before, after, pass);
  }

  /** A command may have changed a file before the script did. */
  #startEarlier(net: NetChange, { path, before }: Difference, since: number, pass: Pass): void {
    const isMoved = net.movedFrom !== undefined || net.movedTo !== undefined;
    if (this.#settled.has(path) || isMoved || isSame(net.before, before.entry)) return;
    if (this.authorship.otherRuns.stepsOn(path, since).some(({ time }) => time <= net.time)) return;
    const found = { entry: net.before };
    const earlier: Step = { path, before: before.entry, after: net.before, by: "command" };
    const author = this.authorship.of(path, found, since);
    if (author === "command") {
      pass.earlier.set(path, earlier);
      const by = hasChanged(net) ? undefined : "command";
      this.#record({ path, before: before.entry, after: net.after, by, restarts: true }, before, absent, net.time);
    } else if (author === "disputed") {
      this.#doubt("overwritten", earlier, before, found, pass);
    } else {
      this.#doubtIfNamed(earlier, before, found, pass);
    }
  }

  /** A command may have changed a file after the script did. */
  #catchUp(path: string, net: NetChange, pass: Pass): void {
    if (net.movedFrom !== undefined) return;
    const { journal, authorship } = this;
    const now = inspectQuietly(path);
    if (isSame(now.entry, net.after)) return;
    const last = authorship.otherRuns.stepsOn(path, net.time).at(-1);
    if (last && isLeftBy(last, now.entry)) return;
    const step: Step = { path, before: net.after, after: now.entry, by: "command" };
    if (authorship.of(path, now, net.time) !== "command") {
      if (pass.isFollowed && (now.data || now === absent)) this.#restate(path, now);
    } else if (last) {
      const theirs = authorship.otherRuns.load(last, last.after);
      this.#recordLatest({ ...step, before: theirs.entry, interposed: "other" }, theirs, now, pass);
    } else if (hasChanged(net) || net.interruptions) {
      // Undo goes back past `before`, so it is no loss if the journal lacks those bytes.
      const lost = journal.keepBeforeAppends(path, net) ? undefined : whyUnkept(net.after, journal);
      journal.appendAnyway({ steps: [{ ...step, lost }] }, journal.forDiff(now));
      pass.latest.push(step);
    } else {
      this.#recordLatest({ ...step, before: net.before, restarts: true }, journal.load(net.before), now, pass);
    }
  }

  /** Records that someone else has left this, so that a later change of the run's starts from it. */
  #restate(path: string, now: Version): void {
    this.#record({ path, before: now.entry, after: now.entry, interposed: "other" }, now, now);
  }

  /** A command that names the file may well have changed it before someone else did. */
  #doubtIfNamed(step: Step, before: Version, after: Version, pass: Pass): void {
    const { authorship } = this;
    if (before.data && authorship.isNamed(step.path, authorship.log.own))
      this.#doubt("overwritten", step, before, after, pass);
  }

  /** The bytes wait in the journal, since there may be more of them than memory holds. */
  #doubt(kind: Doubt["kind"], step: Step, before: Version, after: Version, pass: Pass): void {
    const { journal } = this;
    const { lost, versions } = this.#keep(step, before, after);
    journal.appendAnyway({}, versions);
    pass.doubtful[kind].push({ ...step, lost });
  }

  async #keepDoubtful(kind: Doubt["kind"], pass: Pass): Promise<void> {
    const { journal } = this;
    const steps = pass.doubtful[kind];
    const files = steps
      .filter(({ lost, before }) => !lost && journal.has(before))
      .map(({ path, before, after }) => ({ path, load: () => journal.load(before), after }));
    const keeping = files.length > 0 ? keepOverwritten(journal, "commands", files) : undefined;
    const keptAs = await keeping?.catch(ignoring("keeping what commands may have changed"));
    if (keptAs) this.#findings.doubts.push({ kind, keptAs, paths: sampleOf(files.map(({ path }) => path)) });
    if (kind === "disputed" && steps.length > 0)
      journal.appendAnyway({ steps: steps.map((step) => ({ ...step, disputed: { keptAs } })) });
  }

  #recordLatest(step: Step, before: Version, after: Version, pass: Pass): void {
    this.#record(step, before, after);
    pass.latest.push(step);
  }

  /** The bytes for the step's frame, and why it cannot be taken back if it cannot. Large files are set aside now. */
  #keep(step: Step, before: Version, after: Version): { lost?: string; versions: Version[] } {
    const { journal } = this;
    const isKept = hasSameBytes(before.entry, after.entry) || journal.makeRoomFor(step.path, before);
    const lost = step.lost ?? (isKept ? undefined : whyUnkept(before.entry, journal));
    return { lost, versions: [...(journal.fits(before) ? [before] : []), ...journal.forDiff(after)] };
  }

  #record(step: Step, before: Version, after: Version, time = Date.now()): void {
    const { lost, versions } = this.#keep(step, before, after);
    this.journal.appendAnyway({ time, steps: [{ ...step, lost }] }, versions);
  }
}
