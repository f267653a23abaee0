// An answer of git's stays true while the files and folders that it was made from keep their times.

import { readFileSync, type Stats, statfsSync } from "node:fs";
import { join, resolve } from "node:path";
import { lstatOrNothing, statsThroughLink } from "../../core/files.js";
import { ancestorsOf } from "../../core/paths.js";
import { linkedGitFolder } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";

export type Stamps = [path: string, stamp: string][];

/** Whether a file's time is not before the marker. Some file systems keep only every other second. */
export const isSince = (timeMs: number, markerMs: number): boolean =>
  timeMs >= markerMs - (timeMs % 1_000 === 0 ? 2_000 : 0);

/** ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. On FAT or a shared folder, a new file may leave its folder's time. */
const exactSystems = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

const stampOf = (stats: Stats[]): string => stats.map(({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`).join();

export async function areCurrent(stamps: Stamps): Promise<boolean> {
  let isCurrent = true;
  await inSlices(stamps, ([path, stamp]) => {
    isCurrent &&= stampOf(statsThroughLink(path)) === stamp;
  });
  return isCurrent;
}

/** Gathers the stamps for an answer that git began after `markerMs`, by the file clock. */
export class Stamping {
  #stamps: Stamps | undefined = [];
  readonly #devices = new Set<number>();

  constructor(private readonly markerMs: number) {}

  /** Undefined if they could miss a change. */
  get stamps(): Stamps | undefined {
    return this.#stamps;
  }

  giveUp(): void {
    this.#stamps = undefined;
  }

  /** For a path that git has yet to read, or that is there. Returns whether it is. */
  add(path: string): boolean {
    const stats = statsThroughLink(path);
    this.#stamps?.push([path, stampOf(stats)]);
    for (const stat of stats) {
      // Git may have read it before that change, and a second one might leave the same time.
      if (isSince(stat.ctimeMs, this.markerMs)) this.giveUp();
      if (stat.isDirectory() && !this.#devices.has(stat.dev)) this.#checkDevice(path, stat.dev);
    }
    return stats.length > 0;
  }

  /** For a path that git has looked for already. If it is not there, it must not have gone since. */
  addAfterUse(path: string): void {
    if (this.add(path)) return;
    const nearest = ancestorsOf(path).flatMap(statsThroughLink)[0];
    if (!nearest || isSince(nearest.ctimeMs, this.markerMs)) this.giveUp();
  }

  #checkDevice(folder: string, device: number): void {
    this.#devices.add(device);
    if (process.platform !== "linux" || !exactSystems.includes(statfsSync(folder).type >>> 0)) this.giveUp();
  }
}

/** The first line of one of git's small files. A command could have made it a pipe, or huge. */
export function lineOf(file: string): string | undefined {
  const stat = lstatOrNothing(file);
  return stat?.isFile() && stat.size < 4_096 ? readFileSync(file, "utf8").split("\n")[0] : undefined;
}

/** The repository's own folder and the one that it shares. What leads to them is stamped, with HEAD and the settings. */
export function stampGitFolders(root: string, stamping: Stamping): { own: string; common: string } {
  const dotGit = join(root, ".git");
  if (!lstatOrNothing(dotGit)?.isDirectory()) stamping.add(dotGit);
  const own = linkedGitFolder(root) ?? dotGit;
  for (const name of ["commondir", "HEAD", "config.worktree"]) stamping.add(join(own, name));
  const common = resolve(own, lineOf(join(own, "commondir")) ?? ".");
  stamping.add(join(common, "config"));
  return { own, common };
}
