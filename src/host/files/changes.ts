import { dirname } from "node:path";
import * as z from "zod/mini";
import { storedText } from "../../core/encoding.js";
import { CodeModeError, systemError } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { bytes, flag, natural, text, word } from "../../core/validate.js";
import type { WriteRequest } from "../../sdk/host.js";
import type { Handlers } from "../handler.js";
import { unifiedDiff } from "../journal/diff.js";
import type { Scope } from "../scope.js";
import { type Changer, fileVersion, refuseReadOnly } from "./changer.js";
import { absent, inspect, readAt, statOf, type Version, withFile } from "./entry.js";
import { missing, refuseFolderName, refuseNonFile } from "./reads.js";
import type { Space } from "./space.js";
import { copy, move, remove } from "./trees.js";

const transaction = z.optional(natural);
const mode = natural.check(z.maximum(0o7777));
const noBytes = Buffer.alloc(0);

/** The bytes to store, or to append, given what the file holds now. */
function bytesFor(request: WriteRequest, real: string, before: Version): Buffer {
  if (!request.text) return asBuffer(request.data);
  const old = before.data ?? (before.entry.kind === "file" ? withFile(real, (fd) => readAt(fd, 0, 4)) : noBytes);
  return storedText(asBuffer(request.data), old, request.how === "append", request.text.encoding);
}

function writeNow(changer: Changer, target: Target, request: WriteRequest): void {
  const { real } = target;
  const { how, expect } = request;
  const isKnown = how === "append" && changer.knows(target);
  const before = inspect(real, isKnown ? 0 : expect ? limits.fileBytes : limits.journalFileBytes);
  const { entry, stat } = before;
  if (stat && how === "create") throw systemError("EEXIST", "Leave out overwrite: false to replace it.");
  if (stat) refuseNonFile(stat);
  if (expect && (entry.kind !== "file" || entry.hash !== expect)) {
    throw new CodeModeError(
      "ESTALE",
      "the file keeps changing while it is edited.",
      "Wait for what is writing it to finish.",
    );
  }
  refuseReadOnly(real, before);
  const data = bytesFor(request, real, before);
  if (stat && how === "append") return void changer.append(target, before, data);
  if (before.data?.equals(data)) return;
  if (!stat && request.parents) changer.makeFolders({ ...target, real: dirname(real) });
  changer.put(target, before, fileVersion(data, entry, request.mode));
}

async function write(scope: Scope, request: WriteRequest, space: Space): Promise<undefined> {
  if (request.data.length > limits.fileBytes) {
    throw new CodeModeError(
      "LIMIT",
      `the limit for one file is ${inMiB(limits.fileBytes)}.`,
      "Write it in parts, with append.",
    );
  }
  refuseFolderName(request.path);
  const target = space.locate(request.path, "change", true);
  const asking = scope.access.edit([target], () => {
    const before = inspect(target.real);
    const data = bytesFor(request, target.real, before);
    const after = request.how === "append" ? Buffer.concat([before.data ?? noBytes, data]) : data;
    return unifiedDiff(scope.access.patternOf(target.real), before, fileVersion(after, before.entry));
  });
  if (asking) await asking;
  scope.recorder.change(request.transaction, (changer) => writeNow(changer, target, request));
}

type Changing =
  "fs.write" | "fs.mkdir" | "fs.chmod" | "fs.remove" | "fs.move" | "fs.copy" | "transaction.begin" | "transaction.end";

export const changeHandlers: Handlers<Changing> = {
  "fs.write": {
    schema: z.object({
      path: word,
      data: bytes,
      how: z.enum(["replace", "create", "append"]),
      text: z.optional(z.object({ encoding: z.optional(word) })),
      expect: z.optional(text),
      parents: flag,
      mode: z.optional(mode),
      transaction,
    }),
    run: write,
  },
  "fs.mkdir": {
    schema: z.object({ path: word, parents: flag, mode: z.optional(mode), transaction }),
    async run(scope, request, space) {
      const target = space.locate(request.path, "change", true);
      const isThere = statOf(target.real)?.isDirectory();
      await (isThere
        ? scope.access.reach(target, true)
        : scope.access.edit([target], () => `new folder ${target.real}\n`));
      const stat = statOf(target.real);
      if (stat && !(request.parents && stat.isDirectory())) throw systemError("EEXIST");
      if (!request.parents && !statOf(dirname(target.real))) throw systemError("ENOENT");
      return scope.recorder.change(request.transaction, (changer) => changer.makeFolders(target, request.mode));
    },
  },
  "fs.chmod": {
    schema: z.object({ path: word, mode, transaction }),
    async run(scope, request, space) {
      const target = space.locate(request.path, "change", true);
      await scope.access.edit([target], () => `new mode ${request.mode.toString(8)} for ${target.real}\n`);
      const before = inspect(target.real);
      if (before === absent) throw missing(target, request.path);
      if (before.stat && !before.stat.isDirectory()) refuseNonFile(before.stat);
      const after = { ...before, entry: { ...before.entry, mode: request.mode } };
      scope.recorder.change(request.transaction, (changer) => changer.put(target, before, after));
    },
  },
  "fs.remove": {
    schema: z.object({ path: word, only: z.optional(z.enum(["file", "empty folder"])), transaction }),
    run: remove,
  },
  "fs.move": { schema: z.object({ from: word, to: word, parents: flag, transaction }), run: move },
  "fs.copy": {
    schema: z.object({
      from: word,
      to: word,
      parents: flag,
      folders: flag,
      existing: z.enum(["replace", "keep", "fail"]),
      transaction,
    }),
    run: (scope, request, space) => copy(scope, request, space, space),
  },
  "transaction.begin": { schema: z.object({}), run: async (scope) => scope.recorder.begin() },
  "transaction.end": {
    schema: z.object({ transaction: natural, keep: flag }),
    run: async (scope, request) => void scope.recorder.end(request.transaction, request.keep),
  },
};
