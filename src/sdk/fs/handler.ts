import { mapInSlices } from "../../core/queues.js";
import { serve } from "../handler.js";
import { unpackBatch } from "./batch.js";
import { fsOperations } from "./contract.js";

export const fsHandlers = serve(fsOperations, {
  async read({ offset, length }, { workspace }, [file]) {
    return async () => ({ data: await workspace.read(file, offset, length) });
  },
  stat: async ({ access }, { workspace }, [target]) => workspace.describe(target, access),
  async list({ recursive }, { workspace }, [folder]) {
    return () => workspace.list(folder, recursive);
  },
  async write(writing, call, [target]) {
    await call.workspace.apply({ kind: "write", ...writing, target }, call);
  },
  async change({ data, isComputed }, call) {
    const files = await mapInSlices(unpackBatch(data), (file) => file, call.signal);
    await call.workspace.apply({ kind: "files", files, data, isComputed }, call);
  },
  async mkdir({ parents, mode }, call, [target]) {
    const { firstFolder } = await call.workspace.apply({ kind: "folder", target, parents, mode }, call);
    return firstFolder;
  },
  async chmod({ mode }, call, [target]) {
    await call.workspace.apply({ kind: "mode", target, mode }, call);
  },
  async remove({ only }, call, [target]) {
    const { targets } = await call.workspace.apply({ kind: "remove", target, only }, call);
    return targets.length > 0;
  },
  async move({ parents }, call, [from, to]) {
    await call.workspace.apply({ kind: "move", from, to, parents }, call);
  },
  async copy(options, call, [from, to]) {
    await call.workspace.apply({ kind: "copy", ...options, from, to }, call);
  },
  begin: (_, { workspace }) => workspace.begin(),
  end: ({ id, keep }, { workspace }) => workspace.end(id, keep),
  undo: ({ runId }, call) => call.workspace.undo(runId, call),
  history: (_, { workspace }) => workspace.history(),
});
