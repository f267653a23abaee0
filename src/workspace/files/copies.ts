import { randomUUID } from "node:crypto";
import { closeSync, fstatSync, openSync, readFileSync, rmSync, unlinkSync, writeFileSync, writevSync } from "node:fs";
import { join } from "node:path";
import { systemError } from "../../core/errors.js";
import { makePrivateFolder, namesOf, smallText } from "../../core/files.js";
import { isLive, recordOf } from "../../core/liveness.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import { isSame, readAt } from "../change-set/entry.js";
import type { Seen, SeenFiles } from "./seen.js";

const batchBytes = 1024 * 1024;
const batchFiles = 512;
/** Of the file that says which part of the index is a run's snapshot. */
export const watchEnding = ".watch";

export const copiesFolders = ({ records }: Pick<Project, "records">): string => join(records, "snapshots");

/** Where a snapshot is on the disk: it is what the first `indexBytes` of the folder's index come to. */
export interface SavedAt {
  folder: string;
  indexBytes: number;
}

/** The bytes of files that git does not have, and an index of all files. Their folder outlasts a writer that is killed. */
export class Copies {
  readonly #folder: string;
  #fd: number | undefined;
  #size = 0;
  #written = 0;
  #unwritten: Buffer[] = [];
  #indexed: SeenFiles = new Map();
  #indexBytes = 0;
  #saving: Promise<unknown> = Promise.resolve();

  constructor(private readonly project: Project) {
    this.#folder = join(copiesFolders(project), randomUUID());
  }

  get size(): number {
    return this.#size;
  }

  get indexBytes(): number {
    return this.#indexBytes;
  }

  #open(): number {
    if (this.#fd !== undefined) return this.#fd;
    for (const folder of orphanedCopies(this.project)) removeUnlessWatched(folder);
    makePrivateFolder(this.#folder);
    writeFileSync(join(this.#folder, "writer"), JSON.stringify(recordOf(process.pid)), { mode: 0o600 });
    this.#fd = openSync(join(this.#folder, "bytes"), "wx+", 0o600);
    return this.#fd;
  }

  /** Returns where the bytes will be. If it throws, what was added since the last `flush` is not there. */
  add(data: Buffer): number {
    const at = this.#size;
    this.#size += data.length;
    this.#unwritten.push(data);
    if (this.#unwritten.length >= batchFiles || this.#size - this.#written > batchBytes) this.flush();
    return at;
  }

  flush(): void {
    const waiting = this.#size - this.#written;
    if (waiting > 0 && writevSync(this.#open(), this.#unwritten, this.#written) < waiting) throw systemError("ENOSPC");
    this.#written = this.#size;
    this.#unwritten = [];
  }

  read(at: number, length: number): Buffer {
    return this.#fd === undefined ? Buffer.alloc(0) : readAt(this.#fd, at, length);
  }

  /** Adds to the index only how `seen` differs from the last that was saved, which for most runs is next to nothing. */
  save(seen: SeenFiles): Promise<SavedAt> {
    const saving = this.#saving.then(() => this.#save(seen));
    this.#saving = Promise.allSettled([saving]);
    return saving;
  }

  async #save(seen: SeenFiles): Promise<SavedAt> {
    const lines: string[] = [];
    await inSlices(this.#indexed.keys(), (path) => seen.has(path) || lines.push(`${JSON.stringify([path])}\n`));
    await inSlices(seen, ([path, file]) => {
      const known = this.#indexed.get(path);
      const isKnown = known === file || (known && file.entry.kind === "folder" && isSame(known.entry, file.entry));
      if (!isKnown) lines.push(`${JSON.stringify([path, file])}\n`);
    });
    this.#open();
    const text = Buffer.from(lines.join(""));
    const fd = openSync(join(this.#folder, "index"), this.#indexBytes === 0 ? "w" : "r+", 0o600);
    try {
      if (text.length > 0 && writevSync(fd, [text], this.#indexBytes) < text.length) throw systemError("ENOSPC");
    } finally {
      closeSync(fd);
    }
    this.#indexed = seen;
    this.#indexBytes += text.length;
    return { folder: this.#folder, indexBytes: this.#indexBytes };
  }

  /** The folder stays if a run's changes have not been recorded yet. */
  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    removeUnlessWatched(this.#folder);
  }
}

export function removeUnlessWatched(folder: string): void {
  if (namesOf(folder).some((name) => name.endsWith(watchEnding))) return;
  attempt("removing a snapshot's copies", () => rmSync(folder, { recursive: true, force: true }));
}

/** The folders of writers that have died. */
export function orphanedCopies(project: Pick<Project, "records">): string[] {
  const folders = namesOf(copiesFolders(project)).map((name) => join(copiesFolders(project), name));
  return folders.filter((folder) =>
    attempt("looking for a snapshot's writer", () => !isLive(JSON.parse(smallText(join(folder, "writer")) ?? ""))),
  );
}

export function readSaved({ folder, indexBytes }: SavedAt): { seen: SeenFiles; copies: Pick<Copies, "read"> } {
  const seen = new Map<string, Seen>();
  for (const line of readFileSync(join(folder, "index")).toString("utf8", 0, indexBytes).split("\n").slice(0, -1)) {
    const [path, file]: [string, Seen?] = JSON.parse(line);
    if (file) seen.set(path, file);
    else seen.delete(path);
  }
  const read = (at: number, length: number): Buffer => {
    const fd = openSync(join(folder, "bytes"), "r");
    try {
      return readAt(fd, at, length);
    } finally {
      closeSync(fd);
    }
  };
  return { seen, copies: { read } };
}

/** The time that a file changed now would have. It lags behind `Date.now()` by up to a tick of the kernel. */
export function fileClock({ records }: Project): number {
  const file = join(records, `snapshot-${randomUUID()}`);
  makePrivateFolder(records);
  const fd = openSync(file, "wx+", 0o600);
  try {
    unlinkSync(file);
    return fstatSync(fd).ctimeMs;
  } finally {
    closeSync(fd);
  }
}
