// Plays a patch through on copies of its files, and then makes the outcome one change set.

import { basename, resolve } from "node:path";
import { digest, editable, editedBytes } from "../../../core/encoding.js";
import { CodeModeError, errorAbout, hasCode, systemError } from "../../../core/errors.js";
import { isInside, shownPath } from "../../../core/paths.js";
import { folded } from "../../../core/spelling.js";
import type { Context } from "../../context.js";
import type { BatchedFile } from "../batch.js";
import type { Changed } from "../contract.js";
import { fsOperations } from "../contract.js";
import { changeFiles, untilFresh } from "../editing.js";
import { readBytes } from "../reading.js";
import { applyHunks } from "./hunks.js";
import type { FilePatch, Hunk } from "./parse.js";

/** A file as it was read, and as the patch has left it so far. It has no bytes while it does not exist. */
interface Draft extends BatchedFile {
  original?: Buffer;
  /** Why it could not be read. */
  absence?: unknown;
}

const bom = /^\ufeff/;
const hasBom = (hunks: Hunk[], sign: string): boolean =>
  hunks.some(({ lines }) => lines.some((line) => line.sign === sign && bom.test(line.text)));

function patchedBytes(data: Buffer, patch: FilePatch): Buffer {
  if (patch.hunks.length === 0) return data;
  const file = editable(data);
  if (!data.toString("utf8", 0, 3).match(bom)) return editedBytes(file, applyHunks(file.text, patch));
  // Git shows a BOM as part of the first line, and the text comes without it.
  const hunks = patch.hunks.map((hunk) => ({
    ...hunk,
    lines: hunk.lines.map((line) => ({ ...line, text: line.text.replace(bom, "") })),
  }));
  const patched = editedBytes(file, applyHunks(file.text, { ...patch, hunks }));
  return hasBom(patch.hunks, "-") && !hasBom(patch.hunks, "+") ? patched.subarray(3) : patched;
}

const withExecution = (mode: number, isExecutable: boolean | undefined): number => {
  if (isExecutable === undefined) return mode;
  return isExecutable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
};

class Drafts {
  readonly #byPath = new Map<string, Draft>();
  readonly #byFoldedPath = new Map<string, Draft[]>();

  constructor(private readonly context: Context) {}

  /** The drafts of the file that `path` leads to under other spellings, as on a disk that ignores case. */
  async #otherSpellings(path: string): Promise<Draft[]> {
    const realOf = async (file: string): Promise<string | undefined> =>
      (await this.context.host.call(fsOperations.stat, { path: file, follow: false, access: 0 })).details?.real;
    const alike = this.#byFoldedPath.get(folded(path)) ?? [];
    const stored = alike.find(({ original }) => original);
    return stored && (await realOf(stored.path)) === (await realOf(path)) ? alike : [];
  }

  /** `renamed` is the file that is giving up its name for this one. */
  async #open(path: string, renamed?: Draft): Promise<Draft> {
    const key = resolve(this.context.host.view.directory, path);
    const known = this.#byPath.get(key);
    if (known) return known;
    const draft: Draft = { path };
    try {
      const data = await readBytes(this.context, path);
      const others = await this.#otherSpellings(key);
      const isThisFile = (other: Draft): boolean =>
        basename(other.path) === basename(path) || (other.data !== undefined && other !== renamed);
      const same = others.find(isThisFile);
      if (same) return same;
      if (others.length === 0) draft.original = data;
      draft.data = draft.original;
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error;
      draft.absence = error;
    }
    this.#byPath.set(key, draft);
    this.#byFoldedPath.set(folded(key), [...(this.#byFoldedPath.get(folded(key)) ?? []), draft]);
    return draft;
  }

  async #modeOf({ path, mode, original }: Draft): Promise<number> {
    if (mode !== undefined || !original) return mode ?? 0o666;
    return (await this.context.host.call(fsOperations.stat, { path, follow: true })).mode & 0o777;
  }

  /** The file that the hunks are read against, and the one that gets the result. */
  async #endsOf({ from, to, relation }: FilePatch): Promise<[Draft | undefined, Draft | undefined]> {
    const source = from === undefined ? undefined : await this.#open(from);
    const isRename = relation === "rename" && from !== to;
    const target = to === undefined ? undefined : await this.#open(to, isRename ? source : undefined);
    if (relation !== "comparison" || !source || !target || source === target) return [source, target];
    if (source.data && target.data)
      throw new CodeModeError("AMBIGUOUS_MATCH", `${to} exists too.`, "Name the file to patch after both --- and +++.");
    return source.data ? [source, source] : [target, target];
  }

  async apply(patch: FilePatch): Promise<void> {
    const [source, target] = await this.#endsOf(patch);
    const isCopy = patch.relation === "copy";
    // Git describes a copy by what its source held before the patch.
    const old = source ? (isCopy && source.original) || source.data : Buffer.alloc(0);
    if (!old) throw source?.absence ?? systemError("ENOENT", "The patch has already deleted or renamed it.");
    if (target?.data && target !== source) {
      const message = `${source ? target.path : "it"} already exists.`;
      throw new CodeModeError("EEXIST", message, "Update that file, or delete it earlier in the patch.");
    }
    const data = patchedBytes(old, patch);
    if (!target && patch.hunks.length > 0 && editable(data).text !== "") {
      const message = "it has lines that the patch, which deletes it, does not show.";
      throw new CodeModeError("NO_MATCH", message, "Show all of its lines, or none.");
    }
    if (target && (patch.isExecutable !== undefined || (source && source !== target)))
      target.mode = withExecution(await this.#modeOf(source ?? target), patch.isExecutable);
    if (source && !isCopy) source.data = undefined;
    if (target) target.data = data;
  }

  get changes(): BatchedFile[] {
    const isChanged = ({ original, data, mode }: Draft): boolean =>
      original && data ? mode !== undefined || !original.equals(data) : original !== data;
    return [...this.#byPath.values()]
      .filter(isChanged)
      .map(({ path, original, data, mode }) => ({ path, data, mode, expect: original && digest(original) }));
  }
}

export const namesIn = (patches: FilePatch[]): string[] =>
  patches.flatMap(({ from, to }) => [from, to]).filter((name) => name !== undefined);

/** Git names files from the top of the worktree, and a model that imitates it names them from `directory`. */
async function startAtWorktree({ host }: Context, patches: FilePatch[]): Promise<boolean> {
  const { directory, worktree } = host.view;
  if (directory === worktree || !patches.every(({ isGit }) => isGit)) return false;
  const isThere = (folder: string, name: string): Promise<boolean> =>
    host.call(fsOperations.stat, { path: resolve(folder, name), follow: true }).then(
      () => true,
      (error) => (hasCode(error, "ENOENT", "ENOTDIR") ? false : Promise.reject(error)),
    );
  for (const { from } of patches)
    if (from !== undefined && !(await isThere(directory, from))) return isThere(worktree, from);
  return namesIn(patches).every((name) => isInside(resolve(worktree, name), directory));
}

export async function patchFiles(context: Context, given: FilePatch[]): Promise<Changed> {
  const { view, note } = context.host;
  const rebased = (name?: string): string | undefined => name && shownPath(view, resolve(view.worktree, name));
  const patches = (await startAtWorktree(context, given))
    ? given.map((patch) => ({ ...patch, from: rebased(patch.from), to: rebased(patch.to) }))
    : given;
  return untilFresh(async () => {
    const drafts = new Drafts(context);
    for (const patch of patches) {
      await drafts.apply(patch).catch((error) => {
        throw errorAbout(patch.from ?? patch.to ?? "", error);
      });
    }
    const { changes } = drafts;
    if (changes.length === 0) note("The patch left every file as it was.");
    await changeFiles(context, changes);
    return {
      files: changes.map(({ path }) => shownPath(view, resolve(view.directory, path))).sort(),
      occurrences: patches.reduce((sum, { hunks }) => sum + hunks.length, 0),
    };
  });
}
