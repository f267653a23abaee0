import { join } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { shownPath } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { some } from "../../core/text.js";
import { serve } from "../handler.js";
import { forkOperations } from "./contract.js";

export const forkHandlers = serve(forkOperations, {
  async create({ options: { network } = {} }, { forks, sandbox, enforcer, signal }) {
    if (network) sandbox.refuseWithoutNetwork();
    if (network === false && !enforcer?.isolates) {
      const message = `network: false needs bwrap: ${(await sandbox.confining()).why}`;
      throw new CodeModeError("UNSUPPORTED", message, "Leave it out, and give each fork's server its own port.");
    }
    return forks.create(network, signal);
  },
  release: ({ id }, { forks }) => forks.release(id),
  open: async ({ id }, { forks }) => forks.open(id),
  list: async (_, { forks }) => forks.list(),
  changes: ({ id }, { forks, signal }) => forks.changes(id, signal),
  async diff({ id }, { forks, project, access, signal, note }) {
    const diffs = await forks.diffs(id, signal);
    const asksForAll = diffs.length > 0 && access.gate.policy("read")[0].action === "ask";
    if (asksForAll) await access.simple("read", access.patternOf(join(project.worktree, "*")));
    await access.reviewReads(diffs.map(({ path }) => path));
    const hidden: string[] = [];
    const parts: Buffer[] = [];
    await inSlices(diffs, ({ path, diff }) => {
      if (access.mayRead(path, asksForAll)) parts.push(Buffer.from(diff));
      else hidden.push(shownPath(project, path));
    });
    if (hidden.length > 0) note(`The diff leaves out what the read rules do not allow outright: ${some(hidden)}.`);
    return { data: Buffer.concat(parts) };
  },
  apply: ({ id, options }, call) => call.forks.apply(id, options?.paths, call),
  discard: ({ id }, { forks }) => forks.discard(id),
});
