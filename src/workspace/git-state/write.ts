// Makes a change to git's state, through a git that runs none of the repository's programs.

import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Project } from "../../core/project.js";
import { encodeWithStrays, systemPath } from "../../core/strays.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { gitWritingProfile } from "../../sandbox/profiles.js";
import type { Git } from "../files/ask-git.js";
import { recordsOf } from "../files/ask-git.js";
import type { GitChange, Values } from "./change.js";
import {
  difference,
  firstWord,
  groupOf,
  headParts,
  indexPath,
  indexPrefix,
  intentMark,
  isGroup,
  isLog,
  isRef,
  isSymbolic,
  linesOf,
  openKey,
  settingOf,
  stashKey,
} from "./change.js";
import { OwnFiles } from "./own-files.js";
import { valuesOf } from "./settings.js";
import { gitIn, hasReftable, readOpenRefs } from "./state.js";

const reflogMessage = ["-m", "code-mode: undo"];
const asRecords = (records: string[]): Buffer => Buffer.from(records.map((each) => `${each}\0`).join(""), "latin1");

/** Writing the index can run a filter, on a file that is as new as the index. */
async function withoutFilters(git: Git): Promise<string[]> {
  const keys = recordsOf(await git(["config", "-z", "--name-only", "--get-regexp", "^filter\\."], undefined, 1));
  const filters = new Set(keys.map((key) => key.slice(0, key.lastIndexOf("."))));
  if ([...filters].some((name) => name.includes("=")))
    throw new Error('a filter with "=" in its name cannot be turned off');
  return [...filters].flatMap((name) => [`${name}.clean=`, `${name}.process=`, `${name}.required=false`]);
}

export class GitWriter {
  private constructor(
    private readonly project: Project,
    private readonly root: string,
    private readonly query: GitQuery,
  ) {}

  static async open(project: Project, root: string, query: GitQuery): Promise<GitWriter> {
    const settings = ["core.hooksPath=/dev/null", ...(await withoutFilters(gitIn(root, query)))];
    return new GitWriter(project, root, {
      ...query,
      argv: [...query.argv, ...settings.flatMap((each) => ["-c", each])],
    });
  }

  /** `shown` are folders of ours that it is to see. */
  #git({ env = {}, shown = [] }: { env?: Record<string, string>; shown?: string[] } = {}): Git {
    const { project, query } = this;
    const confinement = query.confinement && {
      ...query.confinement,
      profile: gitWritingProfile(query.confinement.profile, project, shown),
    };
    return gitIn(this.root, { ...query, confinement, env: { ...query.env, ...env } });
  }

  async unpack(pack: Buffer): Promise<void> {
    await this.#git()(["unpack-objects", "-q"], pack);
  }

  /** Git refuses to move a ref that no longer has its `before`. */
  async write(change: GitChange): Promise<void> {
    const items = [...change];
    await this.#writeRefs(items.filter(([key]) => isRef(key)));
    for (const [key, values] of items) {
      if (key === "HEAD") await this.#writeHead(values);
      if (key === stashKey) await this.#writeStashes(values);
      if (settingOf(key)) await this.#writeSetting(key, values);
    }
    await this.#writeIndex(items.filter(([key]) => key.startsWith(indexPrefix)));
    const files = items.filter(([key]) => isGroup(key) || isLog(key));
    // What goes may be a link in the place of a folder that comes back.
    files.sort(([, [, a]], [, [, b]]) => Number(b === null) - Number(a === null));
    for (const [key, values] of files) this.#ownFiles().write(key, values);
    const open = change.get(openKey);
    if (open && hasReftable(this.root)) await this.#writeOpenRefs(groupOf(open[1])?.refs ?? {});
  }

  async #writeOpenRefs(wanted: Record<string, string>): Promise<void> {
    const present = await readOpenRefs(this.#git());
    await this.#writeRefs([...difference(new Map(Object.entries(present)), new Map(Object.entries(wanted)))]);
  }

  #ownFiles(): OwnFiles {
    const files = OwnFiles.of(this.project, this.root);
    if (!files) throw new Error("git's folder is outside the project");
    return files;
  }

  async #writeRefs(refs: [string, Values][]): Promise<void> {
    const git = this.#git();
    const deletions: string[] = [];
    const updates: string[] = [];
    for (const [name, [before, after]] of refs) {
      const expected = before !== null && isSymbolic(before) ? "" : ` ${before}`;
      if (after === null) deletions.push(`delete ${name}${expected}\n`);
      else if (isSymbolic(after)) await git(["symbolic-ref", name, after]);
      else updates.push(before === null ? `create ${name} ${after}\n` : `update ${name} ${after}${expected}\n`);
    }
    // One transaction of git's cannot both delete a/b and create a.
    for (const lines of [deletions, updates]) {
      if (lines.length > 0) await git(["update-ref", ...reflogMessage, "--no-deref", "--stdin"], lines.join(""));
    }
  }

  async #writeHead([before, after]: Values): Promise<void> {
    const { branch, commit } = headParts(after);
    if (!branch) await this.#git()(["update-ref", ...reflogMessage, "--no-deref", "HEAD", commit]);
    else if (branch !== headParts(before).branch) await this.#git()(["symbolic-ref", ...reflogMessage, "HEAD", branch]);
  }

  /** Git can add a stash only on top. So all above the first missing one are added again, before any is dropped. */
  async #writeStashes([before, after]: Values): Promise<void> {
    const stack = linesOf(before);
    const missing = linesOf(after);
    // `git reflog expire` empties the stack and leaves its ref, for whose commit git would log nothing.
    if (missing.length === 0 || stack.length === 0) await this.#git()(["update-ref", "-d", stashKey]);
    if (missing.length === 0) return;
    const unwanted: number[] = [];
    for (const [position, line] of stack.entries()) {
      if (line === missing[0]) missing.shift();
      else unwanted.push(position);
    }
    let top = firstWord(stack.at(-1) ?? "");
    let height = stack.length;
    for (const line of missing) {
      const [id = "", seconds, zone, ...words] = line.split(" ");
      // Git logs nothing for the commit that is on top already.
      if (id === top) {
        unwanted.pop();
        continue;
      }
      const git = this.#git({ env: { GIT_COMMITTER_DATE: `@${seconds} ${zone}` } });
      await git(["update-ref", "--create-reflog", "-m", words.join(" ") || "stash", stashKey, id]);
      top = id;
      height++;
    }
    const names = unwanted.map((position) => `${stashKey}@{${height - 1 - position}}`);
    if (names.length > 0) await this.#git()(["reflog", "delete", "--updateref", "--rewrite", ...names]);
  }

  async #writeSetting(key: string, [before, after]: Values): Promise<void> {
    const git = this.#git();
    const { file, name = "" } = settingOf(key) ?? {};
    const config = ["config", file === "config" ? "--local" : `--file=${this.#ownFiles().pathOf(key)}`];
    if (before !== null) await git([...config, "--unset-all", "--", name]);
    for (const value of valuesOf(after)) await git([...config, "--add", "--", name, value]);
  }

  async #writeIndex(entries: [string, Values][]): Promise<void> {
    if (entries.length === 0) return;
    const git = this.#git();
    const removals: string[] = [];
    const additions: string[] = [];
    const flagged = { "--assume-unchanged": [] as string[], "--skip-worktree": [] as string[] };
    const intended = new Map<string, string>();
    for (const [key, [before, after]] of entries) {
      const path = key.slice(indexPrefix.length);
      // A mode of 0 removes every stage of the path.
      if (before !== null) removals.push(`0 ${before.split(" ")[2]}\t${path}`);
      for (const line of linesOf(after)) {
        const [mark = "", mode = "", id, stage] = line.split(" ");
        if (mark === intentMark) intended.set(indexPath(key), mode);
        else additions.push(`${mode} ${id} ${stage}\t${path}`);
        if (/[hs]/.test(mark)) flagged["--assume-unchanged"].push(path);
        if (/s/i.test(mark)) flagged["--skip-worktree"].push(path);
      }
    }
    await git(["update-index", "-z", "--index-info"], asRecords([...removals, ...additions]));
    for (const [flag, paths] of Object.entries(flagged)) {
      if (paths.length > 0) await git(["update-index", flag, "-z", "--stdin"], asRecords(paths));
    }
    if (intended.size > 0) await this.#intendToAdd(intended);
  }

  /** Only `git add -N` makes such entries, and only for files that are there. So it is shown a folder of empty ones. */
  async #intendToAdd(modes: Map<string, string>): Promise<void> {
    const folder = mkdtempSync(join(this.project.records, "intended-"));
    try {
      for (const [path, mode] of modes) {
        const file = join(folder, path);
        // An index is only a file, in which a command can have put any name.
        if (path.split("/").includes("..")) continue;
        mkdirSync(systemPath(dirname(file)), { recursive: true });
        if (mode === "120000") symlinkSync("none", systemPath(file));
        else writeFileSync(systemPath(file), "", { flag: "wx", mode: mode === "100755" ? 0o700 : 0o600 });
      }
      const add = ["--literal-pathspecs", "add", "--intent-to-add", "--force", "--pathspec-from-file=-"];
      const paths = Array.from(modes.keys(), (path) => `${path}\0`).join("");
      await this.#git({ shown: [folder] })(
        [`--work-tree=${folder}`, ...add, "--pathspec-file-nul"],
        encodeWithStrays(paths),
      );
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
