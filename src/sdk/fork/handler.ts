import { join } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import { inSlices, KeyedQueue, mapInSlices } from "../../core/queues.js";
import { some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import { newCommits } from "../../workspace/forks/commits.js";
import type { OpenFork } from "../../workspace/forks/forks.js";
import { pathInFork } from "../../workspace/forks/layout.js";
import { tmpOf } from "../../workspace/forks/tree.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import type { OutputOf } from "../operation.js";
import { applyFork } from "./apply.js";
import { forkOperations } from "./contract.js";
import { settingOf } from "./scope.js";

/** By a session's scratch folder: its forks are counted and made one at a time. By a fork's id: it ends only once. */
const turns = new KeyedQueue();

const describe = (fork: OpenFork, { project }: Call): OutputOf<typeof forkOperations.open> => ({
  id: fork.id,
  directory: pathInFork(fork, project.directory),
  worktree: pathInFork(fork, project.worktree),
  tmp: tmpOf(fork.tree),
});

/** Undefined for one that was dropped, which had no changes. */
const findUnlessDropped = (id: string, { forks, session }: Call): OpenFork | undefined =>
  forks.wasDropped(session.id, id) ? undefined : forks.find(session.id, id);

async function isUnchanged(fork: OpenFork, call: Call): Promise<boolean> {
  const { forks, signal } = call;
  const { changes } = await forks.writer.forkChanges({ tree: fork.tree }, { signal });
  return changes.length === 0 && !(await newCommits(fork, settingOf(call), signal));
}

async function endProcesses({ tree }: OpenFork, { commands, languageServers }: Call): Promise<void> {
  await Promise.all([commands.endSandbox(tree.folder), languageServers.endAll({ workspace: tree.folder })]);
}

/** Nothing that holds work is ever dropped. */
async function makeRoom(call: Call): Promise<void> {
  const { forks, session, commands } = call;
  const kept = (): OpenFork[] => forks.of(session.id);
  for (const fork of kept().filter(({ heldBy }) => heldBy !== commands)) {
    if (kept().length < limits.forks) return;
    if (!(await isUnchanged(fork, call).catch(ignoring("looking at a fork's changes")))) continue;
    await endProcesses(fork, call);
    forks.drop(fork);
  }
  if (kept().length < limits.forks) return;
  const hint = "Discard each when you are done with it. fork.list() and fork.open(id) give the earlier ones.";
  throw new CodeModeError("LIMIT", `a session keeps ${limits.forks} forks that have changes or are in use.`, hint);
}

async function discard(fork: OpenFork, call: Call): Promise<void> {
  await endProcesses(fork, call);
  call.forks.discard(fork);
}

export const forkHandlers = serve(forkOperations, {
  async create({ options: { network } = {} }, call) {
    const { forks, session, sandbox, bwrap, commands, signal, note } = call;
    if (network) sandbox.refuseWithoutNetwork();
    if (network === false && !bwrap) {
      const message = `network: false needs bwrap: ${(await sandbox.confining()).why}`;
      throw new CodeModeError("UNSUPPORTED", message, "Leave it out, and give each fork's server its own port.");
    }
    const request = { sessionID: session.id, network: network ?? sandbox.allowances.network, heldBy: commands };
    return turns.inTurn(session.tmp, async () => {
      await makeRoom(call);
      return describe(await forks.create({ ...request, signal, note }), call);
    });
  },
  async release({ id }, { forks, session }) {
    for (const fork of forks.of(session.id)) if (fork.id === id) fork.heldBy = undefined;
  },
  async open({ id }, call) {
    const fork = call.forks.find(call.session.id, id);
    fork.heldBy = call.commands;
    return describe(fork, call);
  },
  list: async (_, { forks, session }) => forks.of(session.id).map(({ id }) => id),
  async changes({ id }, call) {
    const { forks, project, signal } = call;
    const fork = findUnlessDropped(id, call);
    if (!fork) return [];
    const { changes } = await forks.writer.forkChanges({ tree: fork.tree }, { signal });
    return mapInSlices(changes, (change) => ({ ...change, path: shownPath(project, change.path) }), signal);
  },
  async diff({ id }, call) {
    const { forks, project, access, signal, note } = call;
    const fork = findUnlessDropped(id, call);
    const items = fork ? (await forks.writer.forkDiffs({ tree: fork.tree }, { signal })).diffs : [];
    const asksForAll = items.length > 0 && access.gate.policy("read")[0].action === "ask";
    if (asksForAll) await access.simple("read", access.patternOf(join(project.worktree, "*")));
    await access.reviewReads(items.map(({ path }) => path));
    const hidden: string[] = [];
    const parts: Buffer[] = [];
    await inSlices(items, ({ path, diff }) => {
      if (access.mayRead(path, asksForAll)) parts.push(Buffer.from(diff));
      else hidden.push(shownPath(project, path));
    });
    if (hidden.length > 0) note(`The diff leaves out what the read rules do not allow outright: ${some(hidden)}.`);
    return { data: Buffer.concat(parts) };
  },
  apply: ({ id, options }, call) =>
    turns.inTurn(id, async () => {
      const fork = findUnlessDropped(id, call);
      if (!fork) return { files: [], left: [] };
      const { isWhole, ...applied } = await applyFork(fork, options?.paths, call);
      if (isWhole) await discard(fork, call);
      return applied;
    }),
  /** One that has gone already needs nothing more, as after `apply` in a `try` with a `finally`. */
  discard: ({ id }, call) =>
    turns.inTurn(id, async () => {
      const fork = call.forks.of(call.session.id).find((each) => each.id === id);
      if (fork) await discard(fork, call);
    }),
});
