// node:fs's functions as calls to the host, with Node's own results and errors.

import { randomBytes } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { codeOf, hasCode, systemError } from "../../../core/errors.js";
import { asBuffer } from "../../../core/frames.js";
import { sleepSync } from "../../../core/sleep-sync.js";
import type { Context } from "../../../sdk/context.js";
import { fsOperations } from "../../../sdk/fs/contract.js";
import { native } from "../../../sdk/fs/native.js";
import type { EntryKind } from "../../../workspace/change-set/walk.js";
import {
  asNodeError,
  encodedName,
  kindTests,
  type PathLike,
  refuseReadFlag,
  toData,
  toMode,
  toPath,
  toStats,
  writingOf,
} from "./fs-values.js";
import { abortError, refuseOptions, unsupported } from "./refusals.js";
import { ask, type Steps } from "./steps.js";

interface Options {
  encoding?: BufferEncoding | null;
  flag?: string | number;
  mode?: number | string;
  signal?: AbortSignal;
  recursive?: boolean;
  force?: boolean;
  maxRetries?: number;
  retryDelay?: number;
  errorOnExist?: boolean;
  verbatimSymlinks?: boolean;
  withFileTypes?: boolean;
  throwIfNoEntry?: boolean;
  bigint?: boolean;
  filter?(from: string, to: string): unknown;
}
type Given = Options | BufferEncoding | null | undefined;

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE } = native.constants;
const optionsOf = (given: Given): Options => (typeof given === "string" ? { encoding: given } : (given ?? {}));

function throwIfAborted({ signal }: Options): void {
  if (signal?.aborted) throw abortError(signal);
}

/** Whether a copy's mode forbids it to replace a file. */
function isExclusive(mode: number): boolean {
  if (mode & COPYFILE_FICLONE_FORCE) throw unsupported("COPYFILE_FICLONE_FORCE");
  return (mode & COPYFILE_EXCL) !== 0;
}

function* withRetries<T>({ recursive, maxRetries = 0, retryDelay = 100 }: Options, steps: () => Steps<T>): Steps<T> {
  for (let tries = 1; recursive && tries <= maxRetries; tries++) {
    try {
      return yield* steps();
    } catch (error) {
      if (!hasCode(error, "EBUSY", "EMFILE", "ENFILE", "ENOTEMPTY", "EPERM")) throw error;
      sleepSync(tries * retryDelay);
    }
  }
  return yield* steps();
}

function* asSyscall<T>(syscall: string, path: PathLike, steps: (path: string) => Steps<T>, dest?: PathLike): Steps<T> {
  try {
    if (path === "") throw systemError("ENOENT");
    return yield* steps(toPath(path));
  } catch (error) {
    throw asNodeError(error, syscall, toPath(path), dest && toPath(dest));
  }
}

export type FsSteps = Record<string, (path: PathLike, ...rest: never[]) => Steps<unknown>>;

export function fsSteps(context: Context): FsSteps {
  const { local } = context;
  const write = (usual: string) => (path: PathLike, data: unknown, given: Given) =>
    asSyscall("open", path, (path) => {
      const options = optionsOf(given);
      const { encoding, flag, mode } = options;
      refuseOptions(options, { flush: 'Follow the write with bash("sync").' });
      throwIfAborted(options);
      const how = writingOf(flag || usual);
      return ask(fsOperations.write, {
        path,
        data: toData(data, encoding),
        how,
        lastRead: context.lastReads?.before(path, how),
        parents: false,
        mode: toMode(mode),
      });
    });

  const remove = (
    syscall: string,
    path: PathLike,
    only?: "file" | "empty folder",
    options: Options = {},
  ): Steps<void> =>
    asSyscall(syscall, path, function* (path) {
      const wasThere = yield* withRetries(options, () => ask(fsOperations.remove, { path, only }));
      if (!wasThere && !options.force) throw systemError("ENOENT");
    });

  const stat = (follow: boolean) => (path: PathLike, given: Given) =>
    asSyscall(follow ? "stat" : "lstat", path, function* (path) {
      try {
        return toStats(yield* ask(fsOperations.stat, { path, follow, access: 0 }), optionsOf(given).bigint);
      } catch (error) {
        if (codeOf(error) !== "ENOENT" || optionsOf(given).throwIfNoEntry !== false) throw error;
        return undefined;
      }
    });

  function* names(path: string, folder: string, recursive: boolean): Steps<[string, EntryKind][]> {
    const { entries } = yield* ask(fsOperations.list, { path: join(path, folder), recursive: false });
    const found = entries.map(([name, kind]): [string, EntryKind] => [join(folder, name), kind]);
    const inner = [];
    for (const [name, kind] of found) if (recursive && kind === "folder") inner.push(yield* names(path, name, true));
    return found.concat(...inner);
  }

  function* copyTree(from: string, to: string, options: Options): Steps<void> {
    const { recursive = false, force = true, errorOnExist, filter } = options;
    refuseOptions(options, { dereference: 'Use bash("cp -RL …").', preserveTimestamps: 'Use bash("cp -Rp …").' });
    if (options.verbatimSymlinks === false)
      throw unsupported('"verbatimSymlinks: false"', "Links are copied as they are.");
    if (Number(options.mode) & COPYFILE_FICLONE_FORCE) throw unsupported("COPYFILE_FICLONE_FORCE");
    const wanted = filter ? filter(from, to) : true;
    if (wanted instanceof Promise) throw unsupported("an async filter", "Make the filter synchronous.");
    if (!wanted) return;
    if (!filter || !recursive || (yield* ask(fsOperations.stat, { path: from, follow: false })).kind !== "folder") {
      const existing = force ? "replace" : errorOnExist ? "fail" : "keep";
      return yield* ask(fsOperations.copy, { from, to, parents: true, folders: recursive, existing });
    }
    yield* ask(fsOperations.mkdir, { path: to, parents: true });
    for (const [name] of yield* names(from, "", false)) yield* copyTree(join(from, name), join(to, name), options);
  }

  return {
    readFile: (path, given: Given) =>
      asSyscall("open", path, function* (path) {
        const options = optionsOf(given);
        refuseReadFlag(options.flag);
        throwIfAborted(options);
        context.onRead?.(path);
        const data = local.read(path) ?? asBuffer((yield* ask(fsOperations.read, { path })).data);
        context.lastReads?.add(path, data);
        throwIfAborted(options);
        return options.encoding ? data.toString(options.encoding) : data;
      }),
    stat: stat(true),
    lstat: stat(false),
    access: (path, mode?: number | null) =>
      asSyscall("access", path, function* (path) {
        yield* ask(fsOperations.stat, { path, follow: true, access: mode ?? 0 });
      }),
    realpath: (path, given: Given) =>
      asSyscall("realpath", path, function* (path) {
        const { details } = yield* ask(fsOperations.stat, { path, follow: true, access: 0 });
        return encodedName(details?.real as string, optionsOf(given).encoding);
      }),
    readlink: (path, given: Given) =>
      asSyscall("readlink", path, function* (path) {
        const { details } = yield* ask(fsOperations.stat, { path, follow: false, access: 0 });
        if (details?.link === undefined) throw systemError("EINVAL");
        return encodedName(details.link, optionsOf(given).encoding);
      }),
    readdir: (path, given: Given) =>
      asSyscall("scandir", path, function* (path) {
        const { recursive = false, withFileTypes, encoding } = optionsOf(given);
        return (yield* names(path, "", recursive)).map(([name, kind]) => {
          if (!withFileTypes) return encodedName(name, encoding);
          const parentPath = join(path, dirname(name));
          return { name: encodedName(basename(name), encoding), path: parentPath, parentPath, ...kindTests(kind) };
        });
      }),
    writeFile: write("w"),
    appendFile: write("a"),
    mkdir: (path, given: Given | number) =>
      asSyscall("mkdir", path, function* (path) {
        const { recursive = false, mode } = typeof given === "object" ? (given ?? {}) : { mode: given };
        const first = yield* ask(fsOperations.mkdir, { path, parents: recursive, mode: toMode(mode) });
        return recursive ? first : undefined;
      }),
    mkdtemp: (prefix, given: Given) =>
      asSyscall("mkdtemp", prefix, function* (start) {
        const path = start + randomBytes(3).toString("hex");
        yield* ask(fsOperations.mkdir, { path, parents: false, mode: 0o700 });
        return encodedName(path, optionsOf(given).encoding);
      }),
    rm: (path, given: Given) => remove("rm", path, optionsOf(given).recursive ? undefined : "file", optionsOf(given)),
    rmdir: (path, given: Given) =>
      remove("rmdir", path, optionsOf(given).recursive ? undefined : "empty folder", {
        ...optionsOf(given),
        force: false,
      }),
    unlink: (path) => remove("unlink", path, "file"),
    rename: (path, to: PathLike) =>
      asSyscall("rename", path, (from) => ask(fsOperations.move, { from, to: toPath(to), parents: false }), to),
    copyFile(path, to: PathLike, flags = 0) {
      const existing = (): "fail" | "replace" => (isExclusive(flags) ? "fail" : "replace");
      return asSyscall(
        "copyfile",
        path,
        (from) =>
          ask(fsOperations.copy, { from, to: toPath(to), parents: false, folders: false, existing: existing() }),
        to,
      );
    },
    cp: (path, to: PathLike, given: Given) =>
      asSyscall("cp", path, (from) => copyTree(from, toPath(to), optionsOf(given)), to),
    chmod: (path, mode: number | string) =>
      asSyscall("chmod", path, (path) => ask(fsOperations.chmod, { path, mode: toMode(mode) as number })),
  };
}
