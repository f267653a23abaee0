// node:fs's functions as calls to the host, with Node's own results and errors.

import { randomBytes } from "node:crypto";
import { constants as system } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { CodeModeError, codeOf, systemError } from "../../../core/errors.js";
import { asBuffer } from "../../../core/frames.js";
import { callError } from "../../../sdk/calls.js";
import type { Context } from "../../../sdk/context.js";
import { fsOperations } from "../../../sdk/fs/contract.js";
import { native } from "../../../sdk/fs/native.js";
import type { EntryKind } from "../../../workspace/change-set/walk.js";
import { ask, type Steps } from "./steps.js";

export type PathLike = string | Buffer | URL;
interface Options {
  encoding?: BufferEncoding | null;
  flag?: string;
  mode?: number | string;
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  withFileTypes?: boolean;
  throwIfNoEntry?: boolean;
  filter?(from: string, to: string): unknown;
}
type Given = Options | BufferEncoding | null | undefined;

export const toPath = (path: PathLike): string => (path instanceof URL ? fileURLToPath(path) : String(path));
const optionsOf = (given: Given): Options => (typeof given === "string" ? { encoding: given } : (given ?? {}));
const toMode = (mode?: number | string): number | undefined =>
  mode === undefined ? mode : (typeof mode === "string" ? Number.parseInt(mode, 8) : mode) & 0o7777;

function asNodeError(error: unknown, syscall: string, path: string, dest?: string): unknown {
  const code = codeOf(error) as keyof typeof system.errno;
  if (!(error instanceof CodeModeError)) return error;
  if (!(code in system.errno)) return callError(syscall, path, error);
  const errno = -system.errno[code];
  const message = `${code}: ${getSystemErrorMap().get(errno)?.[1]}, ${syscall} '${path}'${dest ? ` -> '${dest}'` : ""}`;
  const made = Object.assign(new Error(message), { errno, code, syscall, path }, dest && { dest });
  return Object.defineProperty(made, "hint", { value: error.hint });
}

function* asSyscall<T>(syscall: string, path: PathLike, steps: (path: string) => Steps<T>, dest?: PathLike): Steps<T> {
  try {
    if (path === "") throw systemError("ENOENT");
    return yield* steps(toPath(path));
  } catch (error) {
    throw asNodeError(error, syscall, toPath(path), dest && toPath(dest));
  }
}

function kindTests(kind: EntryKind): object {
  const no = (): boolean => false;
  const others = { isBlockDevice: no, isCharacterDevice: no, isFIFO: no, isSocket: no };
  return {
    isFile: () => kind === "file",
    isDirectory: () => kind === "folder",
    isSymbolicLink: () => kind === "link",
    ...others,
  };
}

function toData(data: unknown, encoding?: BufferEncoding | null): Buffer {
  if (typeof data === "string") return Buffer.from(data, encoding ?? "utf8");
  if (ArrayBuffer.isView(data)) return Buffer.from(Buffer.from(data.buffer, data.byteOffset, data.byteLength));
  const message = `The "data" argument must be of type string or an instance of Buffer, TypedArray, or DataView. Received ${typeof data}`;
  throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}

export type FsSteps = Record<string, (path: PathLike, ...rest: never[]) => Steps<unknown>>;

export function fsSteps({ local }: Context): FsSteps {
  const write = (usual: string) => (path: PathLike, data: unknown, given: Given) =>
    asSyscall("open", path, (path) => {
      const { encoding, flag = usual, mode } = optionsOf(given);
      const how = flag.includes("x") ? "create" : flag.includes("a") ? "append" : "replace";
      if (flag.startsWith("r"))
        throw new CodeModeError("UNSUPPORTED", `the flag "${flag}" is not available.`, "Use edit() or write().");
      return ask(fsOperations.write, {
        path,
        data: toData(data, encoding),
        how,
        parents: false,
        mode: toMode(mode),
      });
    });

  const remove = (syscall: string, path: PathLike, only?: "file" | "empty folder", force = false): Steps<void> =>
    asSyscall(syscall, path, function* (path) {
      if (!(yield* ask(fsOperations.remove, { path, only })) && !force) throw systemError("ENOENT");
    });

  const stat = (follow: boolean) => (path: PathLike, given: Given) =>
    asSyscall(follow ? "stat" : "lstat", path, function* (path) {
      try {
        const { kind, mtimeMs, birthtimeMs, ...info } = yield* ask(fsOperations.stat, { path, follow });
        const times = {
          mtimeMs,
          ctimeMs: mtimeMs,
          birthtimeMs,
          mtime: new Date(mtimeMs),
          ctime: new Date(mtimeMs),
          birthtime: new Date(birthtimeMs),
        };
        return { ...info, ...times, ...kindTests(kind) };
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
    const wanted = filter ? filter(from, to) : true;
    if (wanted instanceof Promise)
      throw new CodeModeError("UNSUPPORTED", "an async filter is not available.", "Make the filter synchronous.");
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
        const data = local.read(path) ?? asBuffer((yield* ask(fsOperations.read, { path })).data);
        const { encoding } = optionsOf(given);
        return encoding ? data.toString(encoding) : data;
      }),
    stat: stat(true),
    lstat: stat(false),
    access: (path) =>
      asSyscall("access", path, function* (path) {
        yield* ask(fsOperations.stat, { path, follow: true });
      }),
    readdir: (path, given: Given) =>
      asSyscall("scandir", path, function* (path) {
        const { recursive = false, withFileTypes } = optionsOf(given);
        return (yield* names(path, "", recursive)).map(([name, kind]) => {
          const parentPath = join(path, dirname(name));
          return withFileTypes
            ? { name: name.split(/[\\/]/).at(-1), path: parentPath, parentPath, ...kindTests(kind) }
            : name;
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
    mkdtemp: (prefix) =>
      asSyscall("mkdtemp", prefix, function* (start) {
        const path = start + randomBytes(3).toString("hex");
        yield* ask(fsOperations.mkdir, { path, parents: false, mode: 0o700 });
        return path;
      }),
    rm: (path, given: Given) =>
      remove("rm", path, optionsOf(given).recursive ? undefined : "file", optionsOf(given).force),
    rmdir: (path, given: Given) => remove("rmdir", path, optionsOf(given).recursive ? undefined : "empty folder"),
    unlink: (path) => remove("unlink", path, "file"),
    rename: (path, to: PathLike) =>
      asSyscall("rename", path, (from) => ask(fsOperations.move, { from, to: toPath(to), parents: false }), to),
    copyFile(path, to: PathLike, flags = 0) {
      const existing = flags & native.constants.COPYFILE_EXCL ? "fail" : "replace";
      return asSyscall(
        "copyfile",
        path,
        (from) => ask(fsOperations.copy, { from, to: toPath(to), parents: false, folders: false, existing }),
        to,
      );
    },
    cp: (path, to: PathLike, given: Given) =>
      asSyscall("cp", path, (from) => copyTree(from, toPath(to), optionsOf(given)), to),
    chmod: (path, mode: number | string) =>
      asSyscall("chmod", path, (path) => ask(fsOperations.chmod, { path, mode: toMode(mode) as number })),
  };
}
