// The writer: a process of the workspace's own. It keeps the work off the host's thread, and when the host dies it
// finishes the file in hand, which is what makes it safe to write in place.

import { rmSync } from "node:fs";
import { CodeModeError, cancelledError, codeOf, toFailure } from "../../core/errors.js";
import type { ProcessIdentity } from "../../core/liveness.js";
import { relativeTo, shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { mapInSlices, settlesWithin } from "../../core/queues.js";
import { clip } from "../../core/text.js";
import { attempt, traceIgnored } from "../../core/trace.js";
import { showChangeSet } from "../change-set/change-set.js";
import { planChangeSet } from "../change-set/proposals.js";
import { refuseMisread, walk } from "../change-set/walk.js";
import { Snapshots } from "../commands/snapshots.js";
import { forkHandlers } from "../forks/writer/calls.js";
import { diffsOf, pastRuns, stillStands } from "../journal/history.js";
import { Journal } from "../journal/journal.js";
import { ProjectLock } from "../journal/project-lock.js";
import type { Recovered } from "../journal/recover.js";
import { abandonedRunIds, mendJournal, recoverRuns } from "../journal/recover.js";
import { saveSummaries } from "../journal/seal.js";
import { Landing } from "../pending/landing.js";
import { removeStandIns, stageChangeSet } from "../pending/staging.js";
import type { FromWriter, Recorded, ToWriter, WriterCall, WriterCalls, WriterReply } from "./messages.js";
import { Recording } from "./recording.js";
import { Wire } from "./wire.js";

interface WriterRequest<Name extends WriterCall> {
  args: WriterCalls[Name][0];
  items: WriterCalls[Name][1][];
  data: Buffer;
  signal: AbortSignal;
  id: number;
}

type Handlers = { [Name in WriterCall]: (request: WriterRequest<Name>) => Promise<Partial<WriterReply<Name>>> };

const parent = process.ppid;
const lastWorkMs = 30_000;
const recordings = new Map<string, Promise<Recording>>();
const cancels = new Map<number, AbortController>();

function namer(patternRoot: string): (path: string) => string {
  return (path) => relativeTo(patternRoot, path) || ".";
}

function serve(project: Project, host: ProcessIdentity): Handlers {
  const lock = new ProjectLock(project);
  process.on("exit", () => lock.release());
  process.on("exit", removeStandIns);
  // Requests that are still in the pipe must not be made once a recovery may have begun.
  const betweenFiles = (): void => {
    if (process.ppid !== parent) process.exit(0);
  };
  const shared = { snapshots, lock, betweenFiles };
  process.on("exit", () => snapshots.save());

  /** A journal that is already there was an earlier writer's, which has been killed. */
  async function openRecording({ run, isTransactional }: Recorded, id: number): Promise<Recording> {
    const earlier = Journal.open(project, run.runId);
    const journal = earlier.header ? earlier : Journal.start(project, run, host);
    if (earlier.header) {
      const repair = await lock.holding(() => mendJournal(earlier));
      if (repair) void wire.send({ type: "repaired", id, repair });
    } else {
      earlier.close();
      attempt("removing an empty journal", () => rmSync(earlier.file, { force: true }));
    }
    if (isTransactional && !journal.transaction) journal.markTransaction(true);
    return new Recording(journal, shared);
  }

  function recordingOf({ args, id }: { args: Recorded; id: number }): Promise<Recording> {
    const recording = recordings.get(args.run.runId) ?? openRecording(args, id);
    recordings.set(args.run.runId, recording);
    return recording;
  }

  /** Runs `work` on the request's recording, with the project's lock held. */
  async function locked<T>(
    request: { args: Recorded; id: number; signal?: AbortSignal },
    work: (recording: Recording) => Promise<T> | T,
  ): Promise<T> {
    const recording = await recordingOf(request);
    recording.pending.add();
    return lock.holding(async () => work(recording), request.signal).finally(() => recording.pending.done());
  }

  /** Another host may have died since this one began, and its run comes before any other. */
  async function recover(): Promise<Recovered[]> {
    saveSummaries();
    return abandonedRunIds(project).length > 0 ? lock.holding(() => recoverRuns(project)) : [];
  }

  return {
    ...forkHandlers(project, shared.snapshots),
    async walk({ args: { root, skipped }, signal }) {
      const members = walk(root, (path) => skipped.some((ending) => path.endsWith(ending)));
      return { items: await mapInSlices(members, (member) => refuseMisread(root, member), signal) };
    },
    async preview({ args, items, data, signal }) {
      return { value: showChangeSet(await planChangeSet(items, { data, signal }), namer(args.patternRoot)) };
    },
    async apply(request) {
      const { args, items, data, signal } = request;
      return {
        value: { firstFolder: await locked(request, (recording) => recording.apply(items, data, args, signal)) },
      };
    },
    async hold(request) {
      const { args, items, data, signal } = request;
      const staged = await stageChangeSet(items, data, args, signal);
      if (!staged) return {};
      if (staged.scratch.length > 0) await locked(request, (recording) => recording.applyScratch(staged.scratch, args));
      return { value: { firstFolder: staged.firstFolder }, items: staged.held };
    },
    async previewHeld({ args, items, signal }) {
      const landing = await Landing.of(items, namer(args.patternRoot));
      return { value: await landing.preview(signal), items: landing.changedPaths };
    },
    async applyHeld(request) {
      const { args, items, signal } = request;
      const land = async (recording: Recording): Promise<void> =>
        recording.land(await Landing.of(items, namer(args.patternRoot)), args, signal);
      return { value: await locked(request, land) };
    },
    async planUndo(request) {
      await recover();
      return (await recordingOf(request)).planUndo(request.args.wanted, request.signal);
    },
    async previewUndo(request) {
      const { plan } = (await recordingOf(request)).plannedUndo(request.args.token);
      return { value: showChangeSet(plan.changes, namer(request.args.patternRoot)) };
    },
    undo: (request) => locked(request, (recording) => recording.undo(request.args.token, request.args, request.signal)),
    begin: async (request) => ({ value: await locked(request, (recording) => recording.begin()) }),
    commit: async (request) => ({ value: await locked(request, (recording) => recording.commit()) }),
    async rollBack(request) {
      return { value: await locked(request, (recording) => recording.rollBack(request.args.hadCommands)) };
    },
    async keepMoved(request) {
      return { value: await locked(request, (recording) => recording.keepMovedFiles(request.signal)) };
    },
    async watch(request) {
      return { value: await (await recordingOf(request)).watch(request.args.query, request.signal) };
    },
    async finish(request) {
      const recording = await recordingOf(request);
      recordings.delete(request.args.run.runId);
      return recording.finish(request.args.status, request.args.wasWatched);
    },
    async history() {
      await recover();
      const runs = await mapInSlices(pastRuns(project), (run) => {
        const { runId, sessionID, description, startedAt, changes } = run.summary;
        const entry = { runId, sessionID, description, time: startedAt, undone: !stillStands(project, run) };
        return [entry, ...changes.map(({ path }) => shownPath(project, path))];
      });
      return { items: runs.flat() };
    },
    async diffs({ args: { runId, charsEach, chars }, items: paths }) {
      const items = [];
      let room = chars;
      for (const { path, diff } of diffsOf(project, runId, paths)) {
        items.push({ path, diff: clip(diff, Math.min(room, charsEach)) });
        room -= Math.min(diff.length, charsEach);
        if (room < 1_000) break;
      }
      return { items };
    },
    recover: async () => ({ value: await recover() }),
  };
}

let handlers: Handlers;
let snapshots: Snapshots;

async function answer(
  { id, name, args }: Extract<ToWriter, { type: "call" }>,
  items: unknown[],
  data: Buffer,
): Promise<void> {
  const cancel = new AbortController();
  cancels.set(id, cancel);
  try {
    const reply = await handlers[name]({ id, args, items, data, signal: cancel.signal } as never);
    await wire.send({ type: "reply", id, value: reply.value }, reply.items);
  } catch (error) {
    if (!(error instanceof CodeModeError) && !codeOf(error)) traceIgnored(`answering ${name}`, error);
    await wire.send({ type: "reply", id, failure: toFailure(error) });
  } finally {
    cancels.delete(id);
  }
}

const wire: Wire<FromWriter, ToWriter> = new Wire(process.stdout, (message, items, data) => {
  if (message.type === "open") {
    snapshots = new Snapshots(message.project);
    handlers = serve(message.project, message.host);
  } else if (message.type === "prepare") snapshots.prepare();
  else if (message.type === "call") void answer(message, items, data);
  else cancels.get(message.id)?.abort(cancelledError());
});

// With a handler, a signal is heard only between files. These are meant for the host, whose end is ours too.
for (const name of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"]) process.on(name, () => {});
process.title = "code-mode-writer";
let isLeaving = false;
function leave(): void {
  if (isLeaving) return;
  isLeaving = true;
  // A request that is still open could go on to change a file.
  if (cancels.size > 0) process.exit(0);
  const abandoning = Array.from(recordings.values(), async (recording) => (await recording).abandon());
  void settlesWithin(Promise.allSettled(abandoning), lastWorkMs).then(() => process.exit(0));
}
process.stdout.on("error", leave);
process.stdin
  .on("data", (chunk: Buffer) => wire.receive(chunk))
  .on("end", leave)
  .on("error", leave);
