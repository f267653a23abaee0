// Whether a change to a guarded file needs the person's approval.

import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type ParseError, parse } from "jsonc-parser";
import { lstatOrNothing, smallText, unlessUnreachable } from "../../core/files.js";
import { isInside, relativeTo } from "../../core/paths.js";
import { commonGitFolder, outerGitFolders, type Project } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Version } from "../change-set/entry.js";
import { gitAsker } from "../files/ask-git.js";
import { changedPrograms, type SettingsEditor } from "./git-settings.js";
import type { GuardedKind } from "./locations.js";

export interface GuardedChange {
  path: string;
  kind: GuardedKind;
  before: Version;
  after: Version;
  /** Of git's settings, those that need approval. Undefined where the file counts as a whole. */
  keys?: string[];
}

/** The commits whose files need no approval. */
export interface Trusted {
  /** HEAD as it was before the change. */
  before: string;
  /** HEAD as it is, less what the commands have just committed. */
  after: string;
  /** The latest stashes from before the change. They hold the user's own edits. */
  stashes: string[];
}

export const trustedHead: Trusted = { before: "HEAD", after: "HEAD", stashes: [] };
const mostStashes = 5;

export function latestStashes(project: Project): string[] {
  const log = smallText(join(commonGitFolder(project), "logs/refs/stash"));
  return Array.from(log.matchAll(/^[\da-f]+ ([\da-f]+) /gm), ([, id = ""]) => id).slice(-mostStashes);
}

const headLog = (project: Project): string =>
  join(outerGitFolders(project)?.own ?? join(project.worktree, ".git"), "logs", "HEAD");

/** Marks a moment, for `trustedSince`. */
export const headLogSize = (project: Project): number => lstatOrNothing(headLog(project))?.size ?? 0;

/** A command that edits a hook and commits it has not made it trusted. One that checks out or pulls a hook has. */
export function trustedSince(project: Project, logSize: number, stashes: string[]): Trusted {
  const file = headLog(project);
  const log = lstatOrNothing(file)?.isFile() && unlessUnreachable(() => readFileSync(file).toString("utf8", logSize));
  const moves = Array.from((log || "").matchAll(/^([\da-f]{40,}) .*?\t(.*)/gm), ([, from = "", why = ""]) => ({
    from,
    why,
  }));
  const commit = moves.find(({ why }) => /^commit( \((amend|initial)\))?:/.test(why));
  return { before: moves[0]?.from ?? "HEAD", after: commit?.from ?? "HEAD", stashes };
}

const huskyHook = /^#!(\/usr\/bin\/env |\/bin\/)sh\n\. "(\$\(dirname (-- )?"\$0"\)|\$\{0%\/\*\})\/h"\s*$/;
const lfsHook =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (echo|printf) >&2( "[^"$`]*")+; exit 2; \}\ngit lfs [a-z-]+ "\$@"\s*$/;

/** Nothing, or a hook of husky's or of Git LFS's that only passes the call on. They write these as they please. */
export function isInstallers(path: string, { entry, data }: Version): boolean {
  const text = data?.toString() ?? "";
  return entry.kind === "absent" || lfsHook.test(text) || (basename(dirname(path)) === "_" && huskyHook.test(text));
}

/** Undefined unless it is valid JSON. The order of its keys counts, as it does in rules. */
function meaningOf({ data }: Version): string | undefined {
  const errors: ParseError[] = [];
  const value = data && parse(data.toString(), errors, { allowTrailingComma: true });
  return errors.length === 0 ? JSON.stringify(value) : undefined;
}

function isOnlyFormatted({ path, before, after }: GuardedChange): boolean {
  const meaning = /\.jsonc?$/.test(path) && meaningOf(before);
  return Boolean(meaning) && meaning === meaningOf(after);
}

/** As git would store it, whatever line ends a checkout has given it. */
function contentOf({ entry, data }: Version): string | undefined {
  return entry.kind === "link" ? entry.target : data?.toString("latin1").replaceAll("\r\n", "\n");
}

export class Judge {
  constructor(
    private readonly project: Project,
    private readonly editor: SettingsEditor,
    private readonly query: () => Promise<GitQuery>,
  ) {}

  /** The change with its `keys`, or undefined if it needs no approval. */
  async judge(change: GuardedChange, trusted: Trusted): Promise<GuardedChange | undefined> {
    const { path, kind, before, after } = change;
    if (kind === "hook" && isInstallers(path, before) && isInstallers(path, after)) return undefined;
    if (kind === "config" && isOnlyFormatted(change)) return undefined;
    const keys =
      kind === "settings" ? await this.#changedPrograms(change).catch(ignoring("reading settings")) : undefined;
    if (keys?.length === 0 || (await this.#isTrusted(change, trusted))) return undefined;
    return { ...change, keys };
  }

  async #changedPrograms({ before, after }: GuardedChange): Promise<string[] | undefined> {
    if ([before, after].some(({ entry, data }) => entry.kind !== "absent" && !data)) return undefined;
    const [old, fresh] = await Promise.all([this.editor.parse(before.data), this.editor.parse(after.data)]);
    return changedPrograms(old, fresh);
  }

  async #committed(commit: string, path: string): Promise<string | undefined> {
    const { worktree } = this.project;
    const name = `${commit}:${relativeTo(worktree, path)}`;
    const reading = this.query().then((query) => gitAsker(query)(worktree, ["cat-file", "blob", name]));
    const data = await reading.catch(ignoring(`reading ${name}`));
    return data?.toString("latin1").replaceAll("\r\n", "\n");
  }

  async #isTrusted({ path, before, after }: GuardedChange, trusted: Trusted): Promise<boolean> {
    const { worktree } = this.project;
    if (!isInside(path, worktree) || isInside(path, join(worktree, ".git"))) return false;
    const content = contentOf(after);
    for (const stash of content === undefined ? [] : trusted.stashes) {
      if ((await this.#committed(stash, path)) === content) return true;
    }
    const committed = await this.#committed(trusted.after, path);
    if (committed !== undefined) return committed === content;
    // HEAD lacks an untracked file too, so a removal counts only if the file was the earlier HEAD's.
    const earlier = after.entry.kind === "absent" ? await this.#committed(trusted.before, path) : undefined;
    return earlier !== undefined && earlier === contentOf(before);
  }
}
