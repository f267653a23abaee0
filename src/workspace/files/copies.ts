import { randomUUID } from "node:crypto";
import { closeSync, fstatSync, openSync, unlinkSync, writevSync } from "node:fs";
import { join } from "node:path";
import { systemError } from "../../core/errors.js";
import { makePrivateFolder } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import { readAt } from "../change-set/entry.js";

const batchBytes = 1024 * 1024;
const batchFiles = 512;

/** The bytes of files that git does not have, in a file with no name that goes when the writer does. */
export class Copies {
  #fd: number | undefined;
  #size = 0;
  #written = 0;
  #unwritten: Buffer[] = [];

  constructor(private readonly project: Project) {}

  get size(): number {
    return this.#size;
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
    if (waiting > 0) {
      this.#fd ??= openNameless(this.project);
      if (writevSync(this.#fd, this.#unwritten, this.#written) < waiting) throw systemError("ENOSPC");
    }
    this.#written = this.#size;
    this.#unwritten = [];
  }

  read(at: number, length: number): Buffer {
    return this.#fd === undefined ? Buffer.alloc(0) : readAt(this.#fd, at, length);
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
  }
}

function openNameless({ records }: Project): number {
  const file = join(records, `snapshot-${randomUUID()}`);
  makePrivateFolder(records);
  const fd = openSync(file, "wx+", 0o600);
  unlinkSync(file);
  return fd;
}

/** The time that a file changed now would have. It lags behind `Date.now()` by up to a tick of the kernel. */
export function fileClock(project: Project): number {
  const fd = openNameless(project);
  try {
    return fstatSync(fd).ctimeMs;
  } finally {
    closeSync(fd);
  }
}
