import pLimit from "p-limit";
import { CodeModeError, invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { limits } from "../../core/limits.js";
import { isInside } from "../../core/paths.js";
import { InFlight } from "../../core/queues.js";
import type { ForkScope } from "../calls.js";
import { createCode } from "../code/client.js";
import type { Context } from "../context.js";
import { createFs } from "../fs/client.js";
import { LocalFiles } from "../fs/local.js";
import { createGit } from "../git/client.js";
import type { Host } from "../host.js";
import type { OutputOf } from "../operation.js";
import { createSearch } from "../search/client.js";
import { createShell } from "../shell/client.js";
import type { Fork, ForkOptions, Forks } from "./contract.js";
import { forkOperations } from "./contract.js";
import { forkHandles } from "./handles.js";
import { forkWorkspace } from "./names.js";

const refusal = (what: string): CodeModeError =>
  new CodeModeError("UNSUPPORTED", `${what} inside a fork.`, "Call it after the fork's body has returned.");

function scopeOf({ connection }: Context, { id, ...places }: OutputOf<typeof forkOperations.open>): ForkScope {
  const { view } = connection;
  // The runner has only the project's own files in sight, so every read of those goes to the host.
  const ownFolders = view.ownFolders?.filter((folder) => !isInside(folder, view.worktree));
  const inFork = { ...view, ...places, local: undefined, ownFolders };
  return { id, workspace: forkWorkspace(id), view: inFork, inFlight: new InFlight() };
}

/** The context whose calls go to the fork from wherever they are made. */
function contextIn(context: Context, scope: ForkScope): Context {
  const { host, calls } = context;
  const call: Host["call"] = (...args) => calls.forks.run(scope, () => host.call(...args));
  return {
    ...context,
    host: { ...host, view: scope.view, call },
    local: new LocalFiles(scope.view),
    lastReads: undefined,
  };
}

function membersOf(context: Context): Omit<Fork, "id" | "changes" | "diff" | "apply" | "discard"> {
  const fs = createFs(context);
  const search = createSearch(context);
  const bash = createShell(context);
  const { read, write, edit, replace, patch, exists } = fs;
  return {
    ...{ fs, search, bash, sh: bash, $: bash, git: createGit(context), code: createCode(context) },
    ...{ read, write, edit, replace, patch, exists, ...search, exec: bash.exec },
  };
}

export function createForks(context: Context): Forks {
  const { host, calls } = context;
  const inTurn = pLimit(limits.forkBodies);
  /** A call about a fork is the project's, also in that fork's body. */
  const callProject: Host["call"] = (...args) => calls.forks.run(undefined, () => host.call(...args));

  function handleOf(scope: ForkScope): Fork {
    const { id } = scope;
    const members: Omit<Fork, "id"> = {
      ...membersOf(contextIn(context, scope)),
      changes: calls.define("fork.changes", () => callProject(forkOperations.changes, { id })),
      diff: calls.define("fork.diff", async () =>
        asBuffer((await callProject(forkOperations.diff, { id })).data).toString(),
      ),
      apply: calls.define("fork.apply", (options) => {
        if (calls.fork && calls.fork.id !== id) throw refusal("another fork cannot be applied");
        return callProject(forkOperations.apply, { id, options });
      }),
      discard: calls.define("fork.discard", () => callProject(forkOperations.discard, { id })),
    };
    // As data, in a result or in `state`, a fork is its id and its value.
    const handle = { id };
    for (const [name, value] of Object.entries(members)) Object.defineProperty(handle, name, { value });
    forkHandles.add(handle);
    return handle as Fork;
  }

  const refuseNesting = (): void => {
    if (calls.fork) throw refusal("a fork cannot be made");
  };
  const create = calls.define("fork", async (options?: ForkOptions, ...more: unknown[]) => {
    refuseNesting();
    if (more.some((value) => value !== undefined))
      throw invalid("the body comes first, and is a function.", "Write fork(async () => { … }, options).");
    return scopeOf(context, await host.call(forkOperations.create, { options }));
  });

  async function withBody(body: (fork: Fork) => unknown, options?: ForkOptions): Promise<Fork> {
    const scope = await create(options);
    const handle = handleOf(scope);
    try {
      // A transaction around it takes back nothing in the fork, so it makes no command there throw.
      const value = await calls.context.run(undefined, () => calls.forks.run(scope, () => body(handle)));
      await scope.inFlight.drained();
      await host.call(forkOperations.release, { id: scope.id });
      return Object.assign(handle, { value });
    } catch (error) {
      await handle.discard();
      throw error;
    }
  }

  function fork(first?: unknown, second?: ForkOptions): Promise<Fork> {
    if (typeof first !== "function") return create(first as ForkOptions, second).then(handleOf);
    const run = (): Promise<Fork> => withBody(first as (fork: Fork) => unknown, second);
    // One that is to be refused must not wait for the place that its own caller holds.
    return calls.track(() => (calls.fork ? run() : inTurn(run)));
  }

  return Object.assign(fork as Forks, {
    open: calls.define("fork.open", async (id: string) =>
      handleOf(scopeOf(context, await callProject(forkOperations.open, { id }))),
    ),
    list: calls.define("fork.list", () => callProject(forkOperations.list, {})),
  });
}
