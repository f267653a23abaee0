// What a run's commands changed, found by comparing the files that git does not ignore before and after.
import { basename, dirname, resolve, sep } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { isInside } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { oneLine } from "../../core/text.js";
import { runProgram } from "../../sandbox/launcher.js";
import { absent, inspectQuietly, isSame, type Version } from "../files/entry.js";
import type { Scope } from "../scope.js";
import type { Journal } from "./journal.js";
import { coarsenessOf, isUnchanged, type Seen } from "./snapshot-store.js";

const listingMs = 60_000;

/** Absolute paths, those of submodules and nested repositories included. */
async function listFiles(scope: Scope, root: string): Promise<string[]> {
  const { argv, ...launch } = { ...(await scope.site.sandbox.forGitQueries()), cwd: root };
  const { exitCode, stdout, stderr } = await runProgram([...argv, "ls-files", "-z", "-cos", "--exclude-standard"], {
    ...launch,
    maxBytes: limits.fileBytes,
    timeLimit: listingMs,
  });
  if (exitCode !== 0) throw new Error(oneLine(stderr, 200) || "git did not list the files");
  const { allRecords, caches } = scope.site.project;
  const ours = [allRecords, dirname(caches)].filter((folder) => isInside(folder, root));
  const files = new Set<string>();
  for (const line of stdout.toString().split("\0").slice(0, -1)) {
    const name = /^\d{6} [0-9a-f]{40,64} \d\t/.test(line) ? line.slice(line.indexOf("\t") + 1) : line;
    // The index is the project's own file, so a name in it can be anything.
    const path = sep === "/" && !name.includes("./") && !name.endsWith("/") ? `${root}/${name}` : resolve(root, name);
    if (!isInside(path, root) || path === root || ours.some((folder) => isInside(path, folder))) continue;
    const isNested = name.endsWith("/") || line.startsWith("160000 ");
    if (!isNested) files.add(path);
    else if (hasRepository(path)) for (const inner of await listFiles(scope, path).catch(() => [])) files.add(inner);
    if (files.size > limits.snapshotFiles) throw new Error(`the project has more than ${limits.snapshotFiles} files`);
  }
  return [...files];
}

export class CommandChanges {
  readonly #startedMs = Date.now();
  /** For these the journal has something older than the snapshot. */
  readonly #trackedFirst: Set<string>;
  #before: Map<string, Seen> | undefined;
  #isTaken = false;
  readonly ready: Promise<void>;

  constructor(
    private readonly scope: Scope,
    private readonly journal: Journal,
  ) {
    this.#trackedFirst = new Set(journal.tracks.keys());
    this.ready = this.#take().catch((error) => this.#explain(error));
  }

  async #take(): Promise<void> {
    const { project, snapshots } = this.scope.site;
    if (!hasRepository(project.worktree)) return;
    const paths = await listFiles(this.scope, project.worktree);
    this.#isTaken = true;
    this.#before = await snapshots.take(paths, this.scope.signal);
    for (const path of this.journal.tracks.keys()) this.#trackedFirst.add(path);
  }

  #explain(error: Error): void {
    if (error !== this.scope.signal.reason)
      this.scope.note(`What commands changed is not shown and cannot be undone: ${error.message}.`);
  }

  /** Adds to the journal whatever differs now. Call it once the commands have ended. */
  async compare(): Promise<void> {
    await this.ready;
    const { project, snapshots } = this.scope.site;
    try {
      if (!this.#before) return;
      const before = this.#before;
      const listing = listFiles(this.scope, project.worktree).catch((error) => void this.#explain(error));
      const gone = new Map<number, string>();
      await inSlices(before, ([path, seen]) => {
        const stat = lstatOrNothing(path);
        if (stat?.ino !== seen.ino) gone.set(seen.ino, path);
        if (!isUnchanged(seen, stat)) this.#add(path, () => snapshots.load(seen), seen);
      });
      const movedFolders = new Set<string>();
      const created = ((await listing) ?? []).filter(
        (path) => !before.has(path) && this.#isNew(path, gone, movedFolders),
      );
      await inSlices(created, (path) => this.#add(path, () => absent, absent));
      this.#addFolders(created, before, movedFolders);
    } finally {
      if (this.#isTaken) snapshots.release();
    }
  }

  /** A file that git has only stopped ignoring was there all along. One that came with a moved folder has old times too. */
  #isNew(path: string, gone: Map<number, string>, movedFolders: Set<string>): boolean {
    const stat = lstatOrNothing(path);
    if (!stat || stat.isDirectory()) return false;
    if (stat.ctimeMs >= this.#startedMs - coarsenessOf(stat)) return true;
    const origin = gone.get(stat.ino);
    for (
      let [from, to] = [origin, path];
      from && basename(from) === basename(to) && to !== dirname(to);
      [from, to] = [dirname(from), dirname(to)]
    ) {
      movedFolders.add(dirname(to));
    }
    return origin !== undefined;
  }

  #add(path: string, load: () => Version, { entry }: Pick<Version, "entry">): void {
    if (this.#trackedFirst.has(path) && this.journal.tracks.has(path)) return;
    const after = inspectQuietly(path);
    const track = this.journal.tracks.get(path);
    if (track ? isSame(track.before, entry) : isSame(entry, after.entry)) return;
    this.journal.discover(
      { path, before: load(), after },
      track && !isSame(track.before, track.after) ? "sdk" : "command",
    );
  }

  /** Undo removes the folders that were made for new files, too. */
  #addFolders(created: string[], before: Map<string, Seen>, moved: Set<string>): void {
    if (created.length === 0) return;
    const { worktree } = this.scope.site.project;
    const known = new Set([worktree]);
    const newWay = (path: string): string[] => {
      const folder = dirname(path);
      return known.has(folder) ? [] : [folder, ...newWay(folder)];
    };
    for (const path of before.keys()) for (const folder of newWay(path)) known.add(folder);
    for (const folder of new Set(created.flatMap(newWay))) {
      if (moved.has(folder) || (lstatOrNothing(folder)?.birthtimeMs ?? 0) >= this.#startedMs)
        this.#add(folder, () => absent, absent);
    }
  }
}
