// The writer's part in forks. It outlives a host that is killed, so it is also what removes their folders then.

import { chmodSync, readdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { CodeModeError } from "../../../core/errors.js";
import { unlessUnreachable } from "../../../core/files.js";
import { inMiB, limits } from "../../../core/limits.js";
import { below, shownPath } from "../../../core/paths.js";
import { pinnedFolder } from "../../../core/pin.js";
import type { Project } from "../../../core/project.js";
import { inSlices } from "../../../core/queues.js";
import type { Handlers } from "../../../core/requests/responder.js";
import { attempt } from "../../../core/trace.js";
import type { GitQuery } from "../../../sandbox/git-query.js";
import { countLines, unifiedDiff } from "../../change-set/diff.js";
import type { Snapshot } from "../../files/snapshot.js";
import type { Snapshots } from "../../files/snapshots.js";
import type { ForkTree } from "../tree.js";
import type { Difference, ForkRecord } from "./comparison.js";
import { Comparison } from "./comparison.js";
import { copyProject, copyTmp } from "./copy.js";
import { StartHolder } from "./hold.js";
import { holdGit } from "./hold-git.js";
import { Layer } from "./layer.js";
import type { ChangeInFork, ForkMethods } from "./messages.js";
import { planApply } from "./plan.js";
import { Start } from "./start.js";

/** Its layer is made at first use, since only then is it known whether the fork is an overlay. */
interface BegunFork extends Omit<ForkRecord, "layer"> {
  layer?: Layer;
  holder?: StartHolder;
}

const wholly = { recursive: true, force: true, maxRetries: 5 };

/** Lets the owner into every folder. An overlay's own is closed, and so are those of Go's module cache. */
function* openFolders(root: string): Generator<void> {
  const folders = [root];
  for (const folder of folders) {
    unlessUnreachable(() => {
      chmodSync(pinnedFolder(folder), 0o700);
      const entries = readdirSync(pinnedFolder(folder), { withFileTypes: true });
      for (const entry of entries) if (entry.isDirectory()) folders.push(below(folder, entry.name));
    });
    yield;
  }
}

function removeAtExit(folder: string): void {
  Array.from(openFolders(folder));
  rmSync(folder, wholly);
}

function changeOf({ path, base, after }: Difference): ChangeInFork {
  const kept = base.entry.kind === "absent" ? "created" : "modified";
  return { path, kind: after.entry.kind === "absent" ? "deleted" : kept, ...countLines(base, after) };
}

export function forkHandlers(project: Project, snapshots: Snapshots): Handlers<ForkMethods> {
  const folders = new Set<string>();
  const records = new Map<string, BegunFork>();
  process.on("exit", () => {
    for (const folder of folders) attempt("removing a fork", () => removeAtExit(folder));
  });

  function recordOf(tree: ForkTree): BegunFork & ForkRecord {
    const record = records.get(tree.folder);
    if (record) return Object.assign(record, { layer: record.layer ?? Layer.upperOf(tree) });
    const message = "the process that knew how the fork began has been killed, so its changes cannot be told.";
    throw new CodeModeError("EFAILED", message, "Its files can still be read. Make a new fork.");
  }

  const compare = (tree: ForkTree, signal: AbortSignal, named?: string[]): Promise<Comparison> =>
    Comparison.of(project, tree, recordOf(tree), signal, named);

  async function newHolder(tree: ForkTree): Promise<StartHolder> {
    const { snapshot, layer } = recordOf(tree);
    const start = await Start.of(project, snapshot, () => true);
    return new StartHolder(tree, { project, snapshot, start, layer, caughtUp: new Map() });
  }

  async function takeSnapshot(query: GitQuery | undefined, signal: AbortSignal): Promise<Snapshot> {
    try {
      return await snapshots.snapshot(query, signal);
    } catch (error) {
      snapshots.release();
      signal.throwIfAborted();
      const message = `the project's files cannot be listed: ${(error as Error).message}.`;
      throw new CodeModeError("UNSUPPORTED", message, "Use fs.transaction() in the project.");
    }
  }

  const shown = (paths: string[]): string[] => paths.map((path) => shownPath(project, path));

  return {
    async beginFork({ tree, sessionTmp, query }, { signal }) {
      folders.add(tree.folder);
      const snapshot = await takeSnapshot(query, signal);
      records.set(tree.folder, { snapshot, isRedirected: false });
      return { repositories: snapshot.watched.repositories, skipped: await copyTmp(project, tree, sessionTmp, signal) };
    },
    async copyFork({ tree, hasMounts }, { signal }) {
      const holdStart = async (): Promise<boolean> => (await newHolder(tree)).hold([{ path: project.worktree }], true);
      const { layer, skipped } = await copyProject(project, { tree, hasMounts }, holdStart, signal);
      Object.assign(recordOf(tree), { layer, isRedirected: !hasMounts });
      return { skipped: shown(skipped) };
    },
    async holdFork({ tree, reaches, hasForgotten }) {
      // After the writer has been killed, the work in the fork must still be readable.
      if (!records.has(tree.folder)) return { isStale: false, unheld: ["any file"] };
      const record = recordOf(tree);
      record.holder ??= await newHolder(tree);
      const isHeld = await record.holder.hold(reaches, hasForgotten);
      return { isStale: !isHeld, unheld: isHeld ? shown(record.holder.takeUnheld()) : [] };
    },
    holdForkGit({ tree }) {
      attempt("holding a fork's commit", () => holdGit(project, tree));
    },
    async forkChanges({ tree }, { signal }) {
      const items: ChangeInFork[] = [];
      for await (const difference of (await compare(tree, signal)).differences()) items.push(changeOf(difference));
      return { changes: items };
    },
    async forkDiffs({ tree }, { signal }) {
      const items = [];
      let chars = 0;
      for await (const { path, base, after } of (await compare(tree, signal)).differences()) {
        const diff = unifiedDiff(shownPath(project, path), base, after);
        items.push({ path, diff });
        chars += diff.length;
        if (chars > limits.resultBytes)
          throw new CodeModeError("LIMIT", `the diff is over ${inMiB(limits.resultBytes)}.`, "Use changes().");
      }
      return { diffs: items };
    },
    async planApply(args, { signal }) {
      const { tree, paths } = args;
      return planApply(project, args, await compare(tree, signal, paths));
    },
    async removeFork({ folder }) {
      if (records.delete(folder)) snapshots.release();
      await inSlices(openFolders(folder), () => {});
      await rm(folder, wholly);
      folders.delete(folder);
    },
  };
}
