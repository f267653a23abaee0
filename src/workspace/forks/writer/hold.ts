// Holds a fork at its start. Where the project has changed a watched file that the fork has not, the fork gets the old
// version as one of its own. All of it is written through the mount, since the overlay may not notice anything else.

import { closeSync, lutimesSync, openSync } from "node:fs";
import { below, isInside } from "../../../core/paths.js";
import { pinned } from "../../../core/pin.js";
import { inSlices, yieldIfDue } from "../../../core/queues.js";
import { attempt, traceIgnored } from "../../../core/trace.js";
import { putVersion } from "../../change-set/disk.js";
import type { Version } from "../../change-set/entry.js";
import { absent, inspect, statOf, unread } from "../../change-set/entry.js";
import { onDisk, walk } from "../../change-set/walk.js";
import { resolveLinks } from "../../links.js";
import type { ForkTree } from "../tree.js";
import { onHost } from "../tree.js";
import type { DriftSetting, Reach } from "./drift.js";
import { Drift } from "./drift.js";

/** A file is written in place where it can be. A rename would take off a mask that a sandbox has mounted on it. */
const writing = { runId: "fork", isRepairable: true };

async function removeTree(root: string): Promise<void> {
  const members = Array.from(walk(root), ([name]) => below(root, name));
  await inSlices(members.reverse(), (path) => putVersion(path, inspect(path, unread), absent, writing));
}

export class StartHolder {
  /** What could not be held, since the last call of `takeUnheld`. */
  readonly #unheld = new Set<string>();

  constructor(
    private readonly tree: ForkTree,
    private readonly setting: DriftSetting,
  ) {}

  takeUnheld(): string[] {
    const paths = [...this.#unheld];
    this.#unheld.clear();
    return paths;
  }

  /** False if the overlay has to forget its names first. Then call it again, with `hasForgotten`. */
  async hold(reaches: Reach[], hasForgotten: boolean): Promise<boolean> {
    if (!(await this.#hold(reaches, hasForgotten))) return false;
    // Only now are the links on the way those of the start.
    const behindLinks = reaches.flatMap((reach) => {
      const path = this.#follow(reach.path);
      return path === reach.path ? [] : [{ ...reach, path }];
    });
    return this.#hold(behindLinks, hasForgotten);
  }

  #follow(given: string): string {
    const { worktree } = this.setting.project;
    const toHost = (path: string): string => (isInside(path, worktree) ? onHost(this.tree, path) : path);
    // The call itself will say what is wrong with its path.
    return attempt("following a link", () => resolveLinks(given, true, toHost)) ?? given;
  }

  async #hold(reaches: Reach[], hasForgotten: boolean): Promise<boolean> {
    const { start, layer, caughtUp, snapshot, project } = this.setting;
    const drift = new Drift(this.setting);
    for (const reach of reaches) await drift.find(reach);
    if (drift.staleFolders.size > 0 && !hasForgotten) {
      // The layer has to see each of its folders while the overlay still knows which of them are merged.
      await this.#showLayer(project.worktree);
      return false;
    }

    for (const path of drift.intruders) await this.#mend(path, () => this.#hide(path));
    for (const path of drift.lostFolders) {
      const entry = snapshot.seen.get(path)?.entry ?? { kind: "folder", mode: 0o755 };
      await this.#mend(path, () => this.#restore(path, { entry }));
    }
    for await (const [path, version] of start.versionsOf(drift.lostFiles)) {
      await this.#mend(path, () => this.#restore(path, version));
    }

    for (const [folder, identity] of drift.staleFolders) {
      // A process that has its working folder there keeps the overlay from forgetting it.
      const isBlank = layer.entriesIn(folder).size > 0 && onDisk.entriesIn(onHost(this.tree, folder)).length === 0;
      if (isBlank) this.#unheld.add(folder);
      else caughtUp.set(folder, identity);
    }
    return true;
  }

  async #showLayer(folder: string): Promise<void> {
    const { layer, start } = this.setting;
    for (const [path, kind] of layer.entriesIn(folder)) {
      if (kind === "folder" && start.hasFolder(path)) await this.#showLayer(path);
    }
    await yieldIfDue();
  }

  async #mend(path: string, work: () => Promise<void>): Promise<void> {
    // A command that is running in the fork may have got there first.
    if (this.setting.layer.has(path)) return;
    try {
      await work();
    } catch (error) {
      traceIgnored(`holding ${path} at a fork's start`, error);
      this.#unheld.add(path);
    }
    await yieldIfDue();
  }

  async #hide(path: string): Promise<void> {
    const shown = onHost(this.tree, path);
    // The overlay may have kept the answer that there is no such name, though it lists it.
    if (!statOf(shown)) closeSync(openSync(pinned(shown), "wx"));
    await removeTree(shown);
    this.setting.layer.noteHidden(path);
  }

  async #restore(path: string, version: Version): Promise<void> {
    const { entry, data } = version;
    if (entry.kind === "file" && !data) throw new Error("its bytes were not kept");
    const shown = onHost(this.tree, path);
    if (statOf(shown)?.isDirectory() === (entry.kind !== "folder")) await removeTree(shown);
    const own = entry.kind === "file" ? { ...entry, owner: undefined, inode: undefined } : entry;
    putVersion(shown, inspect(shown, unread), { entry: own, data }, writing);
    // Not its old time, or a build tool would keep what the project has built from the later version. This clock is
    // finer than the kernel's, so the fork's next write changes the stamp however soon it comes.
    const now = Date.now() / 1_000;
    lutimesSync(pinned(shown), now, now);
    this.setting.layer.noteRestored(path);
  }
}
