// The one owner of which files exist and which are ignored. The answer is git's, and nobody else's.

import { basename, dirname } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import { mapInSlices } from "../../core/queues.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { FileView } from "../change-set/walk.js";
import { onDisk } from "../change-set/walk.js";
import type { Layout } from "../layout.js";
import { seenInPlace } from "../layout.js";
import type { Candidate, RulesAt } from "./check-ignore.js";
import { checkIgnore } from "./check-ignore.js";
import type { Root } from "./index-git.js";
import { IndexGit, repositoryAround } from "./index-git.js";
import type { Listing, Scope } from "./listing.js";
import { Lister, rulesIn } from "./listing.js";

/** Nothing is kept from one call to the next. In a run with pending changes, call it inside `withView` or `withDisk`. */
export class FileIndex {
  /** `query` gives undefined where git is missing. Nothing is ignored there. */
  constructor(
    private readonly project: Project,
    private readonly query: () => Promise<GitQuery | undefined>,
    private readonly layout: Pick<Layout, "forHelper" | "innerPath"> = seenInPlace,
    private readonly view: FileView = onDisk,
  ) {}

  async #gitFor(tree: Root, signal: AbortSignal): Promise<IndexGit> {
    return new IndexGit({ project: this.project, layout: this.layout, query: await this.query(), signal }, tree);
  }

  /** What is in a folder, pending changes included. It starts one git for each repository. */
  async list(scope: Scope, signal: AbortSignal): Promise<Listing> {
    return new Lister(scope, await this.#gitFor(scope.folder, signal), this.view).list();
  }

  /**
   * The paths of the candidates that an ignore rule matches, whether or not they exist or are tracked. They are judged
   * by the repository that has `folder`, and by the `.gitignore` files that `rulesAt` gives.
   */
  async ignoredAmong(
    folder: Scope["folder"],
    candidates: Candidate[],
    signal: AbortSignal,
    rulesAt: RulesAt = rulesIn(this.view),
  ): Promise<Set<string>> {
    const top = repositoryAround(folder.real, folder.root);
    return checkIgnore(await this.#gitFor(folder, signal), top, candidates, rulesAt);
  }

  /** Whether pending changes touch git's own files, a link, or the rules for what the disk has. `list` then needs `withDisk`. */
  async needsDisk(): Promise<boolean> {
    const { view } = this;
    const isLink = (path: string): boolean => lstatOrNothing(path)?.isSymbolicLink() === true;
    const needs = (path: string): boolean => {
      if (/[\\/]\.git([\\/]|$)/.test(path) || isLink(path) || isLink(view.at(path))) return true;
      return basename(path) === ".gitignore" && lstatOrNothing(dirname(path))?.isDirectory() === true;
    };
    return (await mapInSlices(view.changedPaths(), needs)).includes(true);
  }
}
