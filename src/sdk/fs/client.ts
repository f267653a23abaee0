import { basename, join, resolve } from "node:path";
import * as z from "zod/mini";
import { codeOf, errorAbout, invalid } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { isInside, shownPath } from "../../core/paths.js";
import {
  check,
  flag,
  natural,
  optionsOf,
  positive,
  refuseArguments,
  text,
  textOrBytes,
  word,
} from "../../core/validate.js";
import { callError } from "../calls.js";
import { capped } from "../capped.js";
import type { Context } from "../context.js";
import type { ReadText } from "../read-texts.js";
import type { FileInfo, Fs, ReadOptions } from "./contract.js";
import { fsOperations } from "./contract.js";
import { editArguments, replaceArguments } from "./edit-arguments.js";
import { editFile } from "./editing.js";
import { namesIn, patchFiles } from "./patch/files.js";
import { parseDiff } from "./patch/parse.js";
import { PathQueue } from "./path-queue.js";
import { asRange, readBytes, readLines, readPart, wholeText } from "./reading.js";
import { replaceInFiles } from "./replace-in-files.js";
import { createTransaction } from "./transaction.js";

const lastLine = z.union([positive, z.literal(Infinity)], "a whole number from 1");
const readOptions = optionsOf({
  startLine: positive,
  endLine: lastLine,
  offset: natural,
  limit: lastLine,
  maxBytes: natural,
  lineNumbers: flag,
  encoding: word,
});
const linesOptions = optionsOf({ encoding: word });
const writeOptions = optionsOf({ overwrite: flag, append: flag, encoding: word });

/** Node's habit of naming an encoding in place of the options is unambiguous, so it is taken. */
const orEncoding = (options: unknown): unknown => (typeof options === "string" ? { encoding: options } : options);

export function createFs(context: Context): Fs {
  const { host, calls, local, lastReads } = context;
  const absolute = (path: string): string => resolve(host.view.directory, path);
  const queue = new PathQueue();
  const inTurn = <T>(path: string, work: () => Promise<T>): Promise<T> => queue.inTurn([absolute(path)], work);
  /** For a call that learns only as it goes which of the project's files it changes. */
  const inTurnOfProject = <T>(others: string[], work: () => Promise<T>): Promise<T> => {
    const outside = others.map(absolute).filter((path) => !isInside(path, host.view.worktree));
    return queue.inTurn([host.view.worktree, ...outside], work);
  };
  const isBusy = (path: string): boolean => !queue.isEmpty && queue.isBusy(absolute(path));
  const bothEnds = (from: string, to: string): string[] =>
    [check(word, from, "from"), check(word, to, "to")].map(absolute);

  function remember(path: string, options: ReadOptions | undefined, text: string): ReadText {
    context.onRead?.(path);
    const { startLine, endLine = Infinity } = options ?? {};
    const isRange = startLine !== undefined || endLine < Infinity;
    const name = isRange ? `${path}:${startLine ?? 1}-${endLine < Infinity ? endLine : ""}` : path;
    // In a later run, the same path would not mean a fork's or a sandbox's file.
    const isProjects = lastReads !== undefined && !calls.fork;
    // A range is copied, or it would keep in memory all that it was sliced from.
    const read = {
      text: isRange ? structuredClone(text) : text,
      name,
      call: isProjects ? { path, options } : undefined,
    };
    calls.readTexts?.add(read);
    return read;
  }

  function readOne(path: string, options?: ReadOptions): string | Promise<string> {
    const reading = readText(path, options);
    if (typeof reading === "string") return remember(path, options, reading).text;
    return reading.then((text) => remember(path, options, text).text);
  }

  function readText(path: string, options?: ReadOptions): string | Promise<string> {
    if (options && Object.keys(options).some((key) => key !== "encoding")) {
      return inTurn(path, () => readPart(context, path, options));
    }
    const data = isBusy(path) ? undefined : local.borrow(path);
    if (data) return wholeText(context, path, seen(path, data), options?.encoding);
    return inTurn(path, async () => wholeText(context, path, await readWhole(path), options?.encoding));
  }

  /** The script gets to see these bytes, and may make a `write` of them. */
  function seen(path: string, data: Buffer): Buffer {
    lastReads?.add(path, data);
    return data;
  }

  const readWhole = async (path: string): Promise<Buffer> => seen(path, await readBytes(context, path));

  async function readEach(paths: unknown[], options?: ReadOptions): Promise<string[]> {
    const readNamed = async (path: string): Promise<ReadText> => {
      try {
        return remember(path, options, await readText(path, options));
      } catch (error) {
        throw errorAbout(path, error);
      }
    };
    const reads = await Promise.all(check(z.array(word), paths, "paths").map(readNamed));
    return calls.readTexts?.listOf(reads) ?? reads.map(({ text }) => text);
  }

  // The diff comes second, because an error quotes a call's first argument.
  const patch = calls.define("patch", (_: undefined, diff: string) => {
    const files = parseDiff(check(text, diff, "diff"));
    return inTurnOfProject(namesIn(files), () => patchFiles(context, files));
  });

  async function stat(path: string): Promise<FileInfo> {
    const own = local.stat(check(word, path, "path"));
    const info = own
      ? { ...own, kind: own.isFile() ? "file" : "folder" }
      : await host.call(fsOperations.stat, { path, follow: true });
    return {
      size: info.size,
      isFile: info.kind === "file",
      isDirectory: info.kind === "folder",
      modifiedTime: new Date(info.mtimeMs),
      createdTime: new Date(info.birthtimeMs),
    };
  }

  return {
    read: calls.define("read", (path: string | string[], given?: unknown): unknown => {
      const options = given === undefined ? undefined : asRange(check(readOptions, orEncoding(given), "options"));
      return Array.isArray(path) ? readEach(path, options) : readOne(check(word, path, "path"), options);
    }) as Fs["read"],

    lines(path, options) {
      const site = new Error();
      return (async function* lines() {
        try {
          yield* readLines(
            context,
            check(word, path, "path"),
            check(linesOptions, orEncoding(options), "options") ?? {},
          );
        } catch (error) {
          throw callError("fs.lines", path, error, site);
        }
      })();
    },

    readBytes: calls.define("fs.readBytes", (path) =>
      inTurn(check(word, path, "path"), async () => new Uint8Array(await readWhole(path))),
    ),

    write: calls.define("write", (path, content, given) => {
      check(word, path, "path");
      check(textOrBytes, content, "content");
      const { overwrite = true, append = false, encoding } = check(writeOptions, orEncoding(given), "options") ?? {};
      if (append && !overwrite)
        throw invalid(
          "append adds to a file that is there, and overwrite: false refuses one.",
          "Pass only one of them: append never overwrites.",
        );
      const isText = typeof content === "string";
      if (isText && content.includes("[object Promise]"))
        host.note(`${path} was written with [object Promise] in it, so an await may be missing.`);
      if (encoding && !isText) throw invalid("encoding applies to text, and the content is bytes.");
      const how = overwrite ? (append ? "append" : "replace") : "create";
      const data = Buffer.from(content);

      const request = { path, data, how, parents: true, text: isText ? { encoding } : undefined } as const;
      return inTurn(path, () => host.call(fsOperations.write, { ...request, lastRead: lastReads?.before(path, how) }));
    }),

    edit: calls.define("edit", async (path: string, ...given: unknown[]) => {
      check(word, path, "path");
      const editing = editArguments(given);
      const occurrences = await inTurn(path, () => editFile(context, path, editing));
      return { filePath: shownPath(host.view, absolute(path)), occurrences };
    }),

    replace: calls.define("replace", (...given: unknown[]) => {
      const { edits, where } = replaceArguments(given);
      return inTurnOfProject([where.path ?? []].flat(), () => replaceInFiles(context, edits, where));
    }),

    patch: (diff) => patch(undefined, diff),

    exists: calls.define("exists", (path) => {
      const own = isBusy(check(word, path, "path")) ? undefined : local.stat(path);
      if (own !== undefined) return own !== null;
      return inTurn(path, () => host.call(fsOperations.stat, { path, follow: true })).then(
        () => true,
        (error) => (["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) as string) ? false : Promise.reject(error)),
      );
    }),

    list: calls.define("fs.list", async (path = ".", recursive = false) => {
      const { entries, truncated } = await inTurn(check(word, path, "path"), () =>
        host.call(fsOperations.list, { path, recursive }),
      );
      if (truncated) host.note(`fs.list stopped at ${limits.listEntries} entries. List a smaller folder, or use glob.`);
      const folder = absolute(path);
      const listed = entries.map(([name, kind]) => ({
        name: basename(name),
        path: shownPath(host.view, join(folder, name)),
        isFile: kind === "file",
        isDirectory: kind === "folder",
      }));
      return capped(listed, truncated);
    }),

    stat: calls.define("fs.stat", (path) => inTurn(check(word, path, "path"), () => stat(path))),

    mkdir: calls.define("fs.mkdir", async (path) => {
      await inTurn(check(word, path, "path"), () => host.call(fsOperations.mkdir, { path, parents: true }));
    }),
    remove: calls.define("fs.remove", (path) =>
      inTurn(check(word, path, "path"), async () => {
        const wasThere = await host.call(fsOperations.remove, { path });
        if (!wasThere && path.includes("*"))
          host.note(`fs.remove takes one path, and nothing is named ${path}. Use glob() first.`);
        return wasThere;
      }),
    ),
    move: calls.define("fs.move", (from, to) =>
      queue.inTurn(bothEnds(from, to), () => host.call(fsOperations.move, { from, to, parents: true })),
    ),
    copy: calls.define("fs.copy", (from, to) => {
      const request = { from, to, parents: true, folders: true, existing: "replace" } as const;
      return queue.inTurn(bothEnds(from, to), () => host.call(fsOperations.copy, request));
    }),
    transaction: createTransaction(context),
    undo: calls.define("fs.undo", (runId) => inTurn(host.view.worktree, () => host.call(fsOperations.undo, { runId }))),
    history: calls.define("fs.history", (...given: unknown[]) => {
      refuseArguments(given, "Filter the list that it gives.");
      return inTurn(host.view.worktree, () => host.call(fsOperations.history, {}));
    }),
  };
}
