// What the writer does for each of its methods.

import { relativeTo, shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { mapInSlices, yieldIfDue } from "../../core/queues.js";
import type { Handlers } from "../../core/requests/responder.js";
import { clip } from "../../core/text.js";
import { showChangeSet } from "../change-set/change-set.js";
import { planChangeSet } from "../change-set/proposals.js";
import { refuseMisread, walk } from "../change-set/walk.js";
import { forkHandlers } from "../forks/writer/calls.js";
import { currentGit } from "../git-state/state.js";
import { finalChanges } from "../journal/final-changes.js";
import { diffsOf, pastRuns, stillStands } from "../journal/history.js";
import type { Recovered, Repair } from "../journal/recover.js";
import { abandonedRunIds, recoverRuns } from "../journal/recover.js";
import { saveSummaries } from "../journal/seal.js";
import { changeCopies } from "../pending/copies.js";
import { Settlement } from "../pending/settlement.js";
import type { HistoryEntry, WriterMethods } from "./messages.js";
import type { Shared } from "./recording.js";
import type { Recordings } from "./recordings.js";
import { refuseStaleWrites } from "./stale-writes.js";

const noBytes = Buffer.alloc(0);
/** With less room than this, a diff would show too little to be worth making. */
const leastDiffChars = 1_000;

function namer(patternRoot: string): (path: string) => string {
  return (path) => relativeTo(patternRoot, path) || ".";
}

export function writerHandlers(
  project: Project,
  recordings: Recordings,
  { lock, snapshots }: Shared,
): Handlers<WriterMethods, Repair> {
  /** Another host may have died since this one began, so history and undo first recover its runs. */
  async function recover(): Promise<Recovered[]> {
    saveSummaries();
    if (abandonedRunIds(project).length === 0) return [];
    return lock.holding(() => recoverRuns(project));
  }

  return {
    ...forkHandlers(project, snapshots),

    async walk({ root, skipped }, { signal }) {
      const members = walk(root, (path) => skipped.some((ending) => path.endsWith(ending)));
      return { members: await mapInSlices(members, (member) => refuseMisread(root, member), signal) };
    },
    async preview({ proposals, data = noBytes, patternRoot }, { signal }) {
      const changes = await planChangeSet(proposals, { data, signal });
      return { diff: showChangeSet(changes, namer(patternRoot)) };
    },
    apply({ proposals, data = noBytes, changeId, ...recorded }, request) {
      return recordings.locked(recorded, request, async (recording) => ({
        firstFolder: await recording.journal.asOneChange(changeId, () =>
          recording.apply(proposals, data, recorded, request.signal),
        ),
      }));
    },

    async addPending(args, request) {
      // A path that is pending already is checked when its change is made.
      const pending = new Set(args.part.map(([path]) => path));
      const fresh = args.proposals.filter((each) => each.kind === "write" && each.lastRead && !pending.has(each.path));
      if (fresh.length > 0) {
        const { journal, authorship } = await recordings.of(args, request);
        refuseStaleWrites(fresh, args.data ?? noBytes, journal.netChanges, authorship);
      }
      const changed = await changeCopies(args.proposals, args.data ?? noBytes, args, request.signal);
      if (!changed) return {};
      const { added, firstFolder, scratch } = changed;
      if (scratch.length > 0)
        await recordings.locked(args, request, (recording) => recording.applyScratch(scratch, args));
      return { added, firstFolder };
    },
    async previewPending({ paths, patternRoot }, { signal }) {
      const settlement = await Settlement.of(paths, namer(patternRoot));
      return { ...(await settlement.preview(signal)), changed: settlement.changedPaths };
    },
    applyPending({ paths, patternRoot, changeId, ...recorded }, request) {
      return recordings.locked(recorded, request, async (recording) => {
        const settlement = await Settlement.of(paths, namer(patternRoot));
        await recording.journal.asOneChange(changeId, () =>
          recording.applyPending(settlement, recorded, request.signal),
        );
      });
    },
    async endingOf({ changeId, ...recorded }, request) {
      const { journal } = await recordings.of(recorded, request);
      return journal.endedChanges.get(changeId) ?? { isMade: false };
    },

    async planUndo({ wanted, query, ...recorded }, request) {
      await recover();
      const recording = await recordings.of(recorded, request);
      return recording.planUndo(wanted, query, request.signal);
    },
    async previewUndo({ token, patternRoot, unreadable, ...recorded }, request) {
      const recording = await recordings.of(recorded, request);
      const { plan, git } = recording.plannedUndo(token);
      return { diff: showChangeSet(plan.changes, namer(patternRoot), new Set(unreadable)) + (git?.diff ?? "") };
    },
    undo({ token, ...recorded }, request) {
      return recordings.locked(recorded, request, (recording) => recording.undo(token, recorded, request.signal));
    },

    begin: (recorded, request) => recordings.locked(recorded, request, (recording) => recording.begin()),
    commit: (recorded, request) => recordings.locked(recorded, request, (recording) => recording.commit()),
    rollBack(recorded, request) {
      return recordings.locked(recorded, request, (recording) => recording.rollBack(recorded.hadCommands));
    },

    keepMoved(recorded, request) {
      return recordings.locked(recorded, request, (recording) => recording.keepMovedFiles(request.signal));
    },
    async logCommand({ index, command, ...recorded }, request) {
      (await recordings.of(recorded, request)).logCommand(index, command);
    },
    async recordCommands(recorded, request) {
      await recordings.locked(recorded, request, (recording) => recording.recordCommands());
    },
    async watch({ query, ...recorded }, request) {
      const recording = await recordings.of(recorded, request);
      await recording.watch(query, request.signal);
    },
    keepRepositories({ command, ...recorded }, request) {
      return recordings.locked(recorded, request, (recording) => recording.keepRepositories(command));
    },
    watchGit: ({ query, isIndirect, ...recorded }, request) =>
      recordings.locked(recorded, request, ({ git }) => git.start(query, isIndirect)),
    recordGit: (recorded, request) => recordings.locked(recorded, request, ({ git }) => git.stop()),
    async finish({ status, wasWatched, ...recorded }, request) {
      const recording = await recordings.of(recorded, request);
      recordings.forget(recorded);
      return recording.finish(status, wasWatched);
    },

    async history({ query }) {
      await recover();
      const runs: HistoryEntry[] = [];
      const files: { run: number; path: string }[] = [];
      const gitNow = currentGit(project, async () => query);
      for (const past of pastRuns(project)) {
        const { runId, sessionID, description, startedAt, changes, git } = past.summary;
        for (const { path } of changes) files.push({ run: runs.length, path: shownPath(project, path) });
        runs.push({
          runId,
          sessionID,
          description,
          time: startedAt,
          git,
          undone: !(await stillStands(project, past, gitNow)),
        });
        await yieldIfDue();
      }
      return { runs, files };
    },
    diffs({ runId, paths, charsEach, chars }) {
      const diffs = [];
      let room = chars;
      for (const { path, diff } of diffsOf(project, runId, paths)) {
        diffs.push({ path, diff: clip(diff, Math.min(room, charsEach)) });
        room -= Math.min(diff.length, charsEach);
        if (room < leastDiffChars) break;
      }
      return { diffs };
    },
    finalChanges: ({ runId, files }) => finalChanges(project, runId, files),
    recover: async () => ({ recovered: await recover() }),
  };
}
