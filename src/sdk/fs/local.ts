import { dirname, resolve } from "node:path";
import { limits } from "../../core/limits.js";
import { below, isInside, relativeTo } from "../../core/paths.js";
import { rememberDisk, spelled } from "../../core/spelling.js";
import { type Rule, ruleFinder } from "../../policy/rules.js";
import type { LocalAccess, View } from "../host.js";
import type { Operation } from "../operation.js";
import { native } from "./native.js";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = native.constants;
const scratch = Buffer.allocUnsafeSlow(64 * 1024);
/** A last part of a path that means itself on every system. */
const ordinaryName = /^[^\\:]*[^\\:.]$/;

/** Reads that need no round trip. Anything unusual, errors included, gives undefined and is left to the host. */
export class LocalFiles {
  readonly #realFolders = new Set<string>();
  /** Those of `#realFolders` that a path began with, by how it spelled them. */
  readonly #spelledFolders = new Map<string, string>();
  #ruleFor: ((pattern: string) => Rule) | undefined;

  /** Whether the host may have a pending change of the script's. From then on only the host knows what a path holds. */
  isBehind = false;

  constructor(private readonly view: View) {
    if (view.local) rememberDisk({ ...view.local, worktree: view.worktree });
  }

  /** Call it when something may have put a link where a folder was. */
  forget(): void {
    this.#realFolders.clear();
    this.#spelledFolders.clear();
  }

  /** Call it as each operation is sent. */
  onCall({ changes }: Pick<Operation, "changes">): void {
    if (changes && this.view.mayBePending) this.isBehind = true;
  }

  /** Whether the absolute `path` is in the project, with no link on the way to it. */
  isPlain(path: string): boolean {
    const { local, worktree } = this.view;
    if (!local || this.isBehind) return false;
    if (this.#realFolders.has(path)) return true;
    if (!isInside(path, worktree) || isInside(path, local.hidden)) return false;
    try {
      if (native.realpath(path) !== path) return false;
    } catch {
      // The host makes the same call, and reports what is wrong.
      return false;
    }
    this.#realFolders.add(path);
    return true;
  }

  mayRead(path: string): boolean {
    const { local } = this.view;
    return local !== undefined && this.#allows(local, path);
  }

  #allows(local: LocalAccess, path: string): boolean {
    if (isInside(path, local.hidden)) return false;
    this.#ruleFor ??= ruleFinder(local.readPolicy);
    return this.#ruleFor(relativeTo(local.patternRoot, path)).action === "allow";
  }

  /** The absolute path, if it may be read from here. A folder is resolved once for all its files. */
  readablePath(path: string): string | undefined {
    const { local } = this.view;
    if (!local || this.isBehind) return undefined;
    const start = path.slice(0, path.lastIndexOf("/") + 1);
    const name = path.slice(start.length);
    const isOrdinary = ordinaryName.test(name);
    const known = isOrdinary ? this.#spelledFolders.get(start) : undefined;
    const file = known ? below(known, name) : resolve(this.view.directory, path);
    if (!known) {
      if (!this.isPlain(dirname(file))) return undefined;
      if (isOrdinary) this.#spelledFolders.set(start, dirname(file));
    }
    const stored = spelled(file);
    return this.#allows(local, stored) ? stored : undefined;
  }

  /** The bytes are valid only until the next read. */
  borrow(path: string, offset = 0, length = Infinity): Buffer | undefined {
    const file = this.readablePath(path);
    if (!file) return undefined;
    let fd: number | undefined;
    try {
      fd = native.openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      // A read at a position fails on a pipe and a folder, so a small file needs no stat.
      const first = native.readSync(fd, scratch, 0, Math.min(scratch.length, length), offset);
      if (first > 0 && first < scratch.length) return scratch.subarray(0, first);
      const stat = native.fstatSync(fd);
      const size = Math.max(0, Math.min(stat.size - offset, length));
      if (!stat.isFile() || size > limits.fileBytes) return undefined;
      const data = Buffer.allocUnsafeSlow(size);
      return data.subarray(0, native.readSync(fd, data, 0, size, offset));
    } catch {
      // The host makes the same call, and reports what is wrong.
      return undefined;
    } finally {
      if (fd !== undefined) native.closeSync(fd);
    }
  }

  read(path: string, offset?: number, length?: number): Buffer | undefined {
    const data = this.borrow(path, offset, length);
    if (data?.buffer !== scratch.buffer) return data;
    const own = Buffer.allocUnsafeSlow(data.length);
    own.set(data);
    return own;
  }

  /** The project's own answer to lstat, null if nothing is there. */
  stat(path: string): import("node:fs").Stats | null | undefined {
    const file = this.readablePath(path);
    if (!file) return undefined;
    try {
      const stat = native.lstatSync(file, { throwIfNoEntry: false }) ?? null;
      return stat && !stat.isFile() && !stat.isDirectory() ? undefined : stat;
    } catch {
      // The host makes the same call, and reports what is wrong.
      return undefined;
    }
  }
}
