import type { Target } from "../../core/paths.js";
import { inSlices, mapInSlices } from "../../core/queues.js";
import { kindOf } from "../../workspace/change-set/walk.js";
import { detailsOf } from "../../workspace/details.js";
import { type Call, serve } from "../handler.js";
import { unpackBatch } from "./batch.js";
import { fsOperations } from "./contract.js";
import type { SentSample } from "./shown-lines.js";

async function showLines(sample: SentSample, targets: Target[], call: Call): Promise<void> {
  if (!call.isRun || call.workspace.layout.isFork) return;
  const realPaths = new Map<string, string>();
  await inSlices(targets, ({ given, real, zone }) => zone !== "scratch" && realPaths.set(given, real));
  if (realPaths.size > 0) call.shownLines.add(sample, realPaths, call.transaction);
}

export const fsHandlers = serve(fsOperations, {
  async read({ offset, length }, { workspace }, [file]) {
    return async () => ({ data: await workspace.read(file, offset, length) });
  },
  write: ({ path: _, ...writing }, call, [file]) => call.workspace.write(file, writing, call),
  async change({ data, sample }, call) {
    const files = await mapInSlices(unpackBatch(data), (file) => file, call.signal);
    const targets = await call.workspace.changeFiles(files, data, call);
    if (sample) await showLines(sample, targets, call);
  },
  async stat({ access }, { workspace }, [target]) {
    const stat = workspace.stat(target);
    const { mode, size, mtimeMs, birthtimeMs } = stat;
    const details = access === undefined ? undefined : detailsOf(target, stat, access, workspace.view);
    if (details) details.real = workspace.layout.innerPath(details.real);
    return { kind: kindOf(stat), mode, size, mtimeMs, birthtimeMs, details };
  },
  async list({ recursive }, { workspace }, [folder]) {
    return () => workspace.list(folder, recursive);
  },
  mkdir: (options, call, [folder]) => call.workspace.makeFolder(folder, options, call),
  chmod: ({ mode }, call, [target]) => call.workspace.setMode(target, mode, call),
  remove: ({ only }, call, [target]) => call.workspace.remove(target, only, call),
  move: ({ parents }, call, [from, to]) => call.workspace.move(from, to, parents, call),
  copy: (options, call, [from, to]) => call.workspace.copy(from, to, options, call),
  begin: (_, { recorder }) => recorder.begin(),
  async end({ id, keep }, { recorder, shownLines }) {
    await recorder.end(id, keep);
    shownLines.endTransaction(keep);
  },
  undo: ({ runId }, call) => call.recorder.undo(runId, call),
  history: (_, { recorder }) => recorder.history(),
});
