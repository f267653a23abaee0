// All that git's list of a repository's files depends on: the index, the rules, and each folder that it looks into.

import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { unlessUnreachable } from "../../core/files.js";
import { below, isDirectlyIn, isInside, relativeTo } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { AskGit } from "../files/ask-git.js";
import { recordsOf } from "../files/ask-git.js";
import type { Stamps } from "./stamps.js";
import { Stamping, stampGitFolders } from "./stamps.js";

/** Each level of folders that hold no listed file takes one more git. */
const mostRounds = 8;

function foldersOf(root: string, paths: string[]): Set<string> {
  const folders = new Set([root]);
  let last = "";
  for (const path of paths) {
    if (isDirectlyIn(path, last)) continue;
    last = dirname(path);
    for (let up = last; isInside(up, root) && !folders.has(up); up = dirname(up)) folders.add(up);
  }
  return folders;
}

/** Make it before git lists the files, and call `finish` afterwards. */
export class ListingStamps {
  readonly #stamping: Stamping;
  readonly #gitFolder: string;

  constructor(
    private readonly root: string,
    private readonly git: AskGit,
    private readonly env: Record<string, string>,
    markerMs: number,
  ) {
    this.#stamping = new Stamping(markerMs);
    // On a file system whose times say too little, this gives up before any more gits are started.
    this.#stamping.add(root);
    const { own, common } = stampGitFolders(root, this.#stamping);
    this.#gitFolder = own;
    const home = env.HOME ?? root;
    const usual = join(env.XDG_CONFIG_HOME || join(home, ".config"), "git");
    const global = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [join(usual, "config"), join(home, ".gitconfig")];
    const configs = [...global, env.GIT_CONFIG_SYSTEM ?? "/etc/gitconfig"].filter((path) => path !== "/dev/null");
    for (const path of [join(own, "index"), join(common, "info", "exclude"), join(usual, "ignore"), ...configs])
      this.#stamping.add(resolve(root, path));
  }

  /** `nested` are the repositories in it. Undefined if the list has to be made anew next time. */
  async finish(files: string[], nested: string[], isOurs: (path: string) => boolean): Promise<Stamps | undefined> {
    if (this.#stamping.stamps) await Promise.all([this.#addSettings(), this.#addFolders(files, nested, isOurs)]);
    return this.#stamping.stamps;
  }

  async #addSettings(): Promise<void> {
    const { root } = this;
    const records = recordsOf(await this.git(root, ["config", "--list", "--show-origin", "-z"]));
    const files = new Set<string>();
    const addNamed = (value: string, folder: string): void => {
      if (value.startsWith("~/")) files.add(join(this.env.HOME ?? root, value.slice(2)));
      else if (/^(~|%\()/.test(value)) this.#stamping.giveUp();
      else if (value) files.add(resolve(folder, value));
    };
    for (let at = 0; at < records.length; at += 2) {
      const file = records[at]?.startsWith("file:") ? resolve(root, records[at]?.slice(5) ?? "") : undefined;
      const [, key = "", value = ""] = /^(.*?)\n(.*)$/s.exec(records[at + 1] ?? "") ?? [];
      if (file) files.add(file);
      if (key === "core.excludesfile") addNamed(value, root);
      if (/^include(if\..*)?\.path$/.test(key)) addNamed(value, file ? dirname(file) : root);
      if (key === "core.worktree" && resolve(this.#gitFolder, value) !== root) this.#stamping.giveUp();
    }
    files.delete("/dev/null");
    for (const file of files) this.#stamping.addAfterUse(file);
  }

  async #addFolders(files: string[], nested: string[], isOurs: (path: string) => boolean): Promise<void> {
    const leading = foldersOf(this.root, files.concat(nested));
    const repositories = new Set(nested);
    let open = [this.root];
    for (let round = 0; round < mostRounds && open.length > 0; round++) {
      const doubtful: string[] = [];
      await inSlices(open, (folder) => {
        const inner = this.#stamping.stamps ? this.#addFolder(folder) : [];
        for (const path of repositories.has(folder) ? [] : inner) {
          if (leading.has(path) || repositories.has(path)) open.push(path);
          else if (!isOurs(path)) doubtful.push(path);
        }
      });
      open = this.#stamping.stamps && doubtful.length > 0 ? await this.#notIgnored(doubtful) : [];
    }
    if (open.length > 0) this.#stamping.giveUp();
  }

  /** Returns the folders in it. */
  #addFolder(folder: string): string[] {
    const entries = unlessUnreachable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    // A name that is not UTF-8 leads nowhere.
    if (!this.#stamping.add(folder)) this.#stamping.giveUp();
    const inner: string[] = [];
    for (const entry of entries) {
      if (/^\.gitignore$/i.test(entry.name)) this.#stamping.addAfterUse(below(folder, entry.name));
      if (entry.name !== ".git") {
        if (entry.isDirectory()) inner.push(below(folder, entry.name));
      } else if (folder !== this.root) {
        // These decide whether git takes the folder for a repository, or lists its files.
        for (const path of [join(folder, ".git"), join(folder, ".git", "HEAD")]) this.#stamping.addAfterUse(path);
      }
    }
    return inner;
  }

  /** Such as an empty folder, or one whose files are all ignored. A new file there would be listed. */
  async #notIgnored(folders: string[]): Promise<string[]> {
    const input = folders.map((folder) => `./${relativeTo(this.root, folder)}\0`).join("");
    const args = ["check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"];
    // For each: the rule's file, its line, the rule, and the path.
    const records = recordsOf(await this.git(this.root, args, input, 1));
    return folders.filter((_, index) => /^(!|$)/.test(records[4 * index + 2] ?? ""));
  }
}
