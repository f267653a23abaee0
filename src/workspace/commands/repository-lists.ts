// What git lists of each repository. It is asked again only when something that the list depends on has changed.

import { dirname, resolve, sep } from "node:path";
import { isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { jobsFolder } from "../../core/project.js";
import { attempt, ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { askerOf, keyOf, recordsOf } from "../files/ask-git.js";
import { ListingStamps } from "./listing-stamps.js";
import type { Stamps } from "./stamps.js";
import { areCurrent } from "./stamps.js";

/** Absolute paths. While the names stay the same, `files` is the very same array. */
export interface RepositoryList {
  files: string[];
  nested: string[];
  ignoredFiles: string[];
  ignoredFolders: string[];
}

export interface KnownList extends RepositoryList {
  key: string;
  /** Absent until they are gathered, and where they could miss a change. */
  stamps?: Stamps;
}

/** The index is the project's own file, so a name in it can be anything. Undefined for one that leads out. */
export function pathInRepository(root: string, name: string): string | undefined {
  const isPlain = sep === "/" && !name.includes("./") && !name.endsWith("/") && !name.endsWith("..");
  const path = isPlain ? `${root}/${name}` : resolve(root, name);
  return path !== root && isInside(path, root) ? path : undefined;
}

const stagedRecord = /^\d{6} [0-9a-f]{40,64} \d\t/;
const listFiles = ["ls-files", "-z", "-cos", "--exclude-standard"];
const listIgnored = ["ls-files", "-z", "-oi", "--exclude-standard", "--directory"];

export class RepositoryLists {
  /** By root. */
  readonly known = new Map<string, KnownList>();
  /** By root: the last names that git gave. They seldom change, and reading them costs as much as making them. */
  readonly #parsed = new Map<string, { output: Buffer; files: string[]; nested: string[] }>();
  readonly #stamping = new Map<string, Promise<unknown>>();
  readonly #ours: string[];

  constructor(project: Project) {
    const { worktree, allRecords, caches } = project;
    this.#ours = [allRecords, dirname(caches), jobsFolder(project)].filter((folder) => isInside(folder, worktree));
  }

  readonly isOurs = (path: string): boolean => this.#ours.some((folder) => isInside(path, folder));

  async #current(root: string, key: string): Promise<RepositoryList | undefined> {
    await this.#stamping.get(root);
    const known = this.known.get(root);
    return known?.key === key && known.stamps && (await areCurrent(known.stamps)) ? known : undefined;
  }

  /** `markerMs` is a time that has come, by the file clock. */
  async whole(
    root: string,
    query: GitQuery | undefined,
    markerMs: number,
    signal: AbortSignal,
  ): Promise<RepositoryList> {
    const key = keyOf(query);
    const current = await this.#current(root, key);
    if (current) return current;
    const git = askerOf(query, signal);
    const stamps = attempt("stamping git's files", () => new ListingStamps(root, git, query?.env ?? {}, markerMs));
    const [listed, ignored] = await Promise.all([git(root, listFiles), git(root, listIgnored)]);
    const list: KnownList = { ...this.#parse(root, listed), ignoredFiles: [], ignoredFolders: [], key };
    for (const name of recordsOf(ignored)) {
      const path = pathInRepository(root, name);
      if (path && !this.isOurs(path)) list[name.endsWith("/") ? "ignoredFolders" : "ignoredFiles"].push(path);
    }
    this.known.set(root, list);
    // The commands need not wait for this. If they change a folder first, there are no stamps.
    const stamp = async (): Promise<void> => {
      list.stamps = await stamps?.finish(list.files, list.nested, this.isOurs);
    };
    this.#stamping.set(root, stamp().catch(ignoring(`stamping the folders of ${root}`)));
    return list;
  }

  /** Where what is ignored does not matter. */
  async unignored(root: string, query: GitQuery | undefined): Promise<Pick<RepositoryList, "files" | "nested">> {
    return (await this.#current(root, keyOf(query))) ?? this.#parse(root, await askerOf(query)(root, listFiles));
  }

  #parse(root: string, output: Buffer): Pick<RepositoryList, "files" | "nested"> {
    let parsed = this.#parsed.get(root);
    if (!parsed?.output.equals(output)) {
      parsed = { output, files: [], nested: [] };
      for (const record of recordsOf(output)) {
        const name = stagedRecord.test(record) ? record.slice(record.indexOf("\t") + 1) : record;
        const path = pathInRepository(root, name);
        if (!path || this.isOurs(path)) continue;
        const isNested = name.endsWith("/") || record.startsWith("160000 ");
        parsed[isNested ? "nested" : "files"].push(path);
      }
      this.#parsed.set(root, parsed);
    }
    return { files: parsed.files, nested: parsed.nested };
  }
}
