// The old files that do not fit in a run's journal, kept whole in a folder beside it. A file's name there says which
// bytes it stands for, so the folder needs no index.

import { existsSync, linkSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../core/encoding.js";
import { lstatOrNothing, makePrivateFolder, namesOf } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { pinned } from "../../core/pin.js";
import { attempt } from "../../core/trace.js";
import type { Entry, FileEntry, Version } from "../change-set/entry.js";
import { fileEntry, hasSameBytes, identityOf, inspectQuietly, unread, withFile } from "../change-set/entry.js";
import { copyOpenFile, OpenFiles } from "../files/open-files.js";
import type { NetChanges } from "./net-changes.js";

export const setAsideEnding = ".files";
/** The file itself, under another name. A write in place would change it, so it is checked before each use. */
const linkEnding = ".link";
/** Nothing else can reach a copy. */
const copyEnding = ".copy";

function keyOf(entry: Entry | undefined): string | undefined {
  if (entry?.kind !== "file") return undefined;
  return entry.hash ? encodeURIComponent(entry.hash) : identityOf(entry);
}

/** A file with a hash is checked when it is read. */
function isIntact(link: string, entry: FileEntry): boolean {
  const stat = lstatOrNothing(link);
  if (!stat) return false;
  return entry.hash ? stat.size === entry.size : hasSameBytes(fileEntry(stat), entry);
}

function findIn(folder: string, entry: FileEntry): string | undefined {
  const base = join(folder, keyOf(entry) ?? "");
  if (existsSync(base + copyEnding)) return base + copyEnding;
  return isIntact(base + linkEnding, entry) ? base + linkEnding : undefined;
}

/** An empty file counts as a byte, so that only an empty folder has none. */
const bytesIn = (folder: string): number =>
  namesOf(folder).reduce((sum, name) => sum + (lstatOrNothing(join(folder, name))?.size || 1), 0);

export class SetAside {
  /** The large files that a command might destroy. */
  readonly openFiles: OpenFiles;
  readonly #folder: string;
  #bytes: number | undefined;
  #otherFolders: string[] | undefined;

  constructor(
    private readonly runsFolder: string,
    runId: string,
  ) {
    this.#folder = join(runsFolder, runId + setAsideEnding);
    this.openFiles = new OpenFiles(runsFolder);
  }

  get room(): number {
    this.#bytes ??= bytesIn(this.#folder);
    return limits.setAsideRunBytes - this.#bytes;
  }

  get #isEmpty(): boolean {
    return this.room === limits.setAsideRunBytes;
  }

  /** Newest first. */
  #others(): string[] {
    const names = namesOf(this.runsFolder).filter((name) => name.endsWith(setAsideEnding));
    const folders = names.reverse().map((name) => join(this.runsFolder, name));
    return folders.filter((folder) => folder !== this.#folder);
  }

  /** An undo moves a file back to the project, so after that undo's undo it is among another run's. */
  #find(entry: FileEntry): string | undefined {
    const own = this.#isEmpty ? undefined : findIn(this.#folder, entry);
    if (own || entry.hash) return own;
    this.#otherFolders ??= this.#others();
    return this.#otherFolders.map((folder) => findIn(folder, entry)).find(Boolean);
  }

  has(entry: FileEntry): boolean {
    return this.#find(entry) !== undefined;
  }

  load(entry: FileEntry): Version {
    const file = this.#find(entry);
    if (!file) return { entry };
    if (!entry.hash) return { entry, copyOf: file, isLinkable: file.endsWith(linkEnding) };
    const data = readFileSync(file);
    return digest(data) === entry.hash ? { entry, data } : { entry };
  }

  #link(path: string, entry: FileEntry): boolean {
    if (!hasSameBytes(inspectQuietly(path, unread).entry, entry)) return false;
    const link = join(this.#folder, keyOf(entry) + linkEnding);
    rmSync(link, { force: true });
    attempt(`linking ${path}`, () => linkSync(pinned(path), link));
    return isIntact(link, entry);
  }

  /** The copy gets its name only once it is whole. */
  #copy(path: string, entry: FileEntry, data?: Buffer, start = entry): void {
    const unfinished = join(this.#folder, "unfinished");
    const open = this.openFiles.get(entry);
    try {
      if (data) writeFileSync(unfinished, data, { mode: 0o600 });
      else if (open) copyOpenFile(open.fd, open.entry, this.#folder, unfinished);
      else withFile(path, (fd) => copyOpenFile(fd, entry, this.#folder, unfinished));
      if (start !== entry) truncateSync(unfinished, start.size);
      renameSync(unfinished, join(this.#folder, keyOf(start) + copyEnding));
    } finally {
      rmSync(unfinished, { force: true });
    }
  }

  /** Keeps the file that is, or was, at `path`. False if it is past the budget, and throws if the disk refuses. */
  keep(path: string, entry: FileEntry, data?: Buffer): boolean {
    if (findIn(this.#folder, entry)) return true;
    const { room } = this;
    if (entry.size > room || !keyOf(entry)) return false;
    makePrivateFolder(this.#folder);
    if (!this.#link(path, entry)) this.#copy(path, entry, data);
    this.#bytes = limits.setAsideRunBytes - room + (entry.size || 1);
    return true;
  }

  /** The same for `start`, which is what the file `entry` held before it was appended to. */
  keepStart(path: string, entry: FileEntry, start: FileEntry): boolean {
    const { room } = this;
    if (entry.size > room) return false;
    makePrivateFolder(this.#folder);
    this.#copy(path, entry, undefined, start);
    this.#bytes = limits.setAsideRunBytes - room + start.size;
    return true;
  }

  /** Puts a copy in the place of the link, for a file that stays in use. If that throws, the link stays. */
  detach(entry: Entry): void {
    if (entry.kind !== "file" || this.#isEmpty) return;
    const link = join(this.#folder, keyOf(entry) + linkEnding);
    if (!isIntact(link, entry)) return;
    this.#copy(link, entry);
    rmSync(link);
  }

  /** Removes what no undo of the run can need. */
  #dropUnneeded(netChanges: NetChanges): void {
    const needed = new Map<string | undefined, Entry>();
    for (const { before, after, interruptions = [] } of netChanges.values()) {
      for (const old of [before, ...interruptions.map(({ found }) => found)]) {
        if (old && !hasSameBytes(old, after)) needed.set(keyOf(old), old);
      }
    }
    for (const name of namesOf(this.#folder)) {
      const file = join(this.#folder, name);
      const entry = needed.get(name.slice(0, name.lastIndexOf(".")));
      if (!entry) rmSync(file, { force: true });
      // The file has another name still, through which it could be written.
      else if (lstatOrNothing(file)?.nlink !== 1) attempt("copying a linked file", () => this.detach(entry));
    }
    if (namesOf(this.#folder).length === 0) rmSync(this.#folder, { recursive: true, force: true });
  }

  /** The files that this run has brought back are the project's alone again. */
  #dropReturned(netChanges: NetChanges): void {
    const returned = new Set<number | undefined>();
    for (const [path, { after }] of netChanges) {
      if (after.kind === "file" && after.inode !== undefined) returned.add(lstatOrNothing(path)?.ino);
    }
    if (returned.size === 0) return;
    for (const folder of this.#others()) {
      const links = namesOf(folder).filter((name) => name.endsWith(linkEnding));
      for (const name of links) if (returned.has(Number.parseInt(name, 10))) rmSync(join(folder, name));
    }
  }

  /** The oldest runs lose their files once the project's are past their budget. */
  #trim(): void {
    let bytes = bytesIn(this.#folder);
    for (const folder of this.#others()) {
      bytes += bytesIn(folder);
      const isGoingOn = existsSync(`${folder.slice(0, -setAsideEnding.length)}.open`);
      if (bytes > limits.setAsideTotalBytes && !isGoingOn) rmSync(folder, { recursive: true, force: true });
    }
  }

  /** At the run's end. Afterwards none of the project's files has a link in the state folder. */
  tidy(netChanges: NetChanges): void {
    this.#dropReturned(netChanges);
    if (!existsSync(this.#folder)) return;
    this.#dropUnneeded(netChanges);
    this.#trim();
  }
}
