// Puts node:fs behind the gate. What is not replaced here can only read, because the runner's file system is read-only.

import fs from "node:fs";
import { dirname, resolve } from "node:path";
import { addAbortSignal, Readable } from "node:stream";
import { promisify } from "node:util";
import { hasCode } from "../../../core/errors.js";
import { isInside } from "../../../core/paths.js";
import type { Context } from "../../../sdk/context.js";
import { fsOperations } from "../../../sdk/fs/contract.js";
import { native } from "../../../sdk/fs/native.js";
import { readBytes } from "../../../sdk/fs/reading.js";
import { applyPending, applyPendingBeforeOthers } from "./fs-pending.js";
import { fsSteps } from "./fs-steps.js";
import { isPath, type PathLike, refuseReadFlag, toPath } from "./fs-values.js";
import { refuseOptions, unsupported } from "./refusals.js";
import { ask, runAsync, runSync, type Steps, withCallback } from "./steps.js";

type Call = (...args: unknown[]) => unknown;
const looks = new Set(["stat", "lstat", "access", "readdir"]);
const { W_OK, O_WRONLY, O_RDWR } = native.constants;
const inputStreams: unknown[] = [0, "/dev/stdin"];
const outputStreams: unknown[] = [1, 2, "/dev/stdout", "/dev/stderr"];
const chunkBytes = 1024 * 1024;

export function gateFs(context: Context): void {
  const { host, calls, local } = context;
  const functions = fs as unknown as Record<string, Call>;
  const promises = fs.promises as unknown as Record<string, Call>;
  const absolute = (path: PathLike): string => resolve(host.view.directory, toPath(path));

  /** Whether the runner itself sees the path. Its /tmp is not the script's. */
  function isInSight(path: string, follow: boolean): boolean {
    if (path === "/tmp") return false;
    if (calls.fork && !host.view.ownFolders?.some((folder) => isInside(path, folder))) return false;
    try {
      (follow ? native.statSync : native.lstatSync)(path);
      return true;
    } catch {
      // The host makes the same call, and reports what is wrong.
      return false;
    }
  }

  /** Packages read their own files, and look upwards for settings; neither should set off a prompt. */
  function isOwn(name: string, given: unknown, mode?: unknown): boolean {
    if (!isPath(given)) return true;
    const { worktree, tmp, ownFolders = [] } = host.view;
    const path = absolute(given);
    if (local.isBehind && isInside(path, worktree)) {
      const isPackage = ownFolders.some((folder) => isInside(path, folder));
      if (!isPackage) return false;
      applyPending(context);
    }
    if (name === "realpath" || name === "readlink") return isInSight(path, name === "realpath");
    // To the runner all is read-only, but the script can write through the host.
    if (name === "access" && Number(mode) & W_OK && isInside(path, worktree)) return false;
    if (name !== "readFile" && !looks.has(name)) return false;
    if (ownFolders.some((folder) => isInside(path, folder))) return true;
    if (!looks.has(name) || calls.fork) return false;
    if (isInside(path, worktree))
      return path === worktree ? host.view.local !== undefined : local.stat(path) !== undefined;
    return name !== "readdir" && isInside(worktree, dirname(path)) && dirname(path) !== "/tmp" && !isInside(path, tmp);
  }

  /** Standard input is the channel, and the other two streams are logs. */
  function onStream(name: string, [target, data]: unknown[]): Steps<unknown> | undefined {
    const isWrite = name === "writeFile" || name === "appendFile";
    const isOutput = isWrite && outputStreams.includes(target);
    const isInput = name === "readFile" && inputStreams.includes(target);
    if (!isOutput && !isInput) return undefined;
    // biome-ignore lint/correctness/useYield: it needs nothing of the host
    return (function* () {
      // For a read, `data` is the encoding.
      if (isInput) return data ? "" : Buffer.alloc(0);
      process.stdout.write(data as string);
      return undefined;
    })();
  }

  // The callback form would ask the gate about every folder on the way.
  functions.realpath = fs.realpath.native as Call;
  const ours = fsSteps(context);
  for (const [name, make] of Object.entries(ours)) {
    const sync = functions[`${name}Sync`] as Call;
    const promised = promises[name] as Call;
    const withDone = functions[name] as Call;
    const stepsFor = (args: unknown[]): Steps<unknown> | undefined =>
      onStream(name, args) ?? (isOwn(name, args[0], args[1]) ? undefined : make(...(args as [PathLike])));
    functions[`${name}Sync`] = (...args) => {
      const steps = stepsFor(args);
      return steps ? runSync(context, steps) : sync(...args);
    };
    const viaPromise = (args: unknown[], own: Call): Promise<unknown> => {
      const steps = stepsFor(args);
      return steps ? runAsync(context, steps) : calls.track(() => own(...args));
    };
    promises[name] = (...args) => viaPromise(args, promised);
    functions[name] = (...args) => {
      if (typeof args.at(-1) !== "function")
        throw Object.assign(new TypeError('The "cb" argument must be of type function.'), {
          code: "ERR_INVALID_ARG_TYPE",
          hint: `Await fs.promises.${name}(), or use ${name}Sync().`,
        });
      withCallback(viaPromise(args.slice(0, -1), promisify(withDone)), args.at(-1) as Call);
    };
  }

  for (const name of ["realpath", "realpathSync"]) Object.assign(functions[name] as Call, { native: functions[name] });

  functions.existsSync = (path) => {
    try {
      return isPath(path) && fs.statSync(path, { throwIfNoEntry: false }) !== undefined;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "DENIED") throw error;
      return false;
    }
  };

  const outOfSight = (name: string, path: PathLike): Error =>
    unsupported(
      `${name}() of ${toPath(path)}`,
      "Only the host can reach that path. Use readFile, createReadStream or readdir.",
    );

  /** These need the runner's own sight of a path, and without it would say that nothing is there. */
  function* refuseUnseen(name: string, path: unknown): Steps<void> {
    if (!isPath(path) || isInSight(absolute(path), true)) return;
    try {
      yield* ask(fsOperations.stat, { path: toPath(path), follow: true });
    } catch (error) {
      if (hasCode(error, "ENOENT", "ENOTDIR")) return;
      throw error;
    }
    throw outOfSight(name, path);
  }
  for (const owner of [functions, promises]) {
    for (const name of ["opendir", "opendirSync", "statfs", "statfsSync", "watch", "watchFile"]) {
      const own = owner[name];
      if (own) owner[name] = (...args) => runSync(context, refuseUnseen(name, args[0])) ?? own(...args);
    }
  }

  /** A descriptor cannot come from the host, so the host only decides whether the file may be opened. */
  function* mayOpen([path, flags]: unknown[]): Steps<void> {
    const isRead = typeof flags === "number" ? !(flags & (O_WRONLY | O_RDWR)) : /^s?rs?$/.test(String(flags ?? "r"));
    if (isRead && !isOwn("readFile", path) && local.stat(absolute(path as PathLike)) === undefined) {
      yield* ask(fsOperations.read, { path: toPath(path as PathLike), length: 0 });
      if (!isInSight(absolute(path as PathLike), true)) throw outOfSight("open", path as PathLike);
    }
  }
  const { openSync, open, createReadStream } = functions as Record<"openSync" | "open" | "createReadStream", Call>;
  const openHandle = promises.open as Call;
  functions.openSync = (...args) => runSync(context, mayOpen(args)) ?? openSync(...args);
  // The run waits for these, so that a write stream's EROFS is seen before it ends.
  const opening = (args: unknown[], own: Call): Promise<unknown> =>
    calls.track(() => runAsync(context, mayOpen(args)).then(() => own(...args)));
  functions.open = (...args) => withCallback(opening(args.slice(0, -1), promisify(open)), args.at(-1) as Call);
  promises.open = (...args) => opening(args, openHandle);

  functions.createReadStream = (path, given) => {
    const options = (typeof given === "string" ? { encoding: given } : (given ?? {})) as {
      encoding?: BufferEncoding;
      start?: number;
      end?: number;
      fd?: unknown;
      flags?: string | number;
      autoClose?: boolean;
      emitClose?: boolean;
      highWaterMark?: number;
      signal?: AbortSignal;
    };
    if (options.fd != null || isOwn("readFile", path)) return createReadStream(path, given);
    const { start = 0, end = Infinity, encoding, highWaterMark, signal } = options;
    refuseReadFlag(options.flags);
    refuseOptions(options, { fs: "Leave it out." });
    if (options.autoClose === false) throw unsupported('"autoClose: false"');
    async function* chunks(): AsyncGenerator<Buffer> {
      for (let at = start; at <= end; ) {
        const chunk = await calls.track(() =>
          readBytes(context, toPath(path as PathLike), at, Math.min(chunkBytes, end - at + 1)),
        );
        if (at === 0)
          context.lastReads?.add(
            toPath(path as PathLike),
            chunk.length < Math.min(chunkBytes, end + 1) ? chunk : undefined,
          );
        if (chunk.length === 0) return;
        at += chunk.length;
        const size = highWaterMark || chunk.length;
        for (let from = 0; from < chunk.length; from += size) yield chunk.subarray(from, from + size);
      }
    }
    const stream = Readable.from(chunks(), {
      objectMode: false,
      encoding,
      highWaterMark,
      emitClose: options.emitClose,
    });
    if (signal) addAbortSignal(signal, stream);
    return Object.assign(stream, { path, close: () => stream.destroy() });
  };
  applyPendingBeforeOthers(context, [...Object.keys(ours), "exists", "createReadStream"]);
}
