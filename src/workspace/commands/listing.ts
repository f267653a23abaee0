// Which files are watched around commands: those that git does not ignore, or all of a small tree outside git.

import { basename, dirname, resolve, sep } from "node:path";
import { isOpenFolder, namesOf, realOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { ancestorsOf, below, isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { hasRepository, jobsFolder } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { oneLine } from "../../core/text.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { runProgram } from "../../sandbox/launcher.js";
import type { EntryKind } from "../change-set/walk.js";
import { walk } from "../change-set/walk.js";

/** Runs a git that only reads, in `cwd`. Throws if it fails. */
export type AskGit = (cwd: string, args: string[], input?: string) => Promise<Buffer>;

const gitMs = 60_000;

export function gitAsker({ argv, ...launch }: GitQuery, signal?: AbortSignal): AskGit {
  return async (cwd, args, input) => {
    const bounds = { maxBytes: limits.fileBytes, timeLimit: gitMs, signal };
    const { exitCode, stdout, stderr } = await runProgram([...argv, ...args], { ...launch, ...bounds, cwd, input });
    if (exitCode !== 0) throw new Error(oneLine(stderr, 200) || `git exited with code ${exitCode}`);
    return stdout;
  };
}

export const recordsOf = (output: Buffer): string[] => output.toString().split("\0").slice(0, -1);

/** The index is the project's own file, so a name in it can be anything. Undefined for one that leads out. */
export function pathInRepository(root: string, name: string): string | undefined {
  const isPlain = sep === "/" && !name.includes("./") && !name.endsWith("/") && !name.endsWith("..");
  const path = isPlain ? `${root}/${name}` : resolve(root, name);
  return path !== root && isInside(path, root) ? path : undefined;
}

const stagedRecord = /^\d{6} [0-9a-f]{40,64} \d\t/;
const packagesFolder = "node_modules";

interface Parsed {
  output: Buffer;
  files: string[];
  nested: string[];
}

/** By repository: the last list of names that git gave. It seldom changes, and reading it costs as much as making it. */
const lastParsed = new Map<string, Parsed>();

function parseListing(root: string, output: Buffer, isOurs: (path: string) => boolean): Parsed {
  const last = lastParsed.get(root);
  if (last?.output.equals(output)) return last;
  const parsed: Parsed = { output, files: [], nested: [] };
  for (const record of recordsOf(output)) {
    const name = stagedRecord.test(record) ? record.slice(record.indexOf("\t") + 1) : record;
    const path = pathInRepository(root, name);
    if (!path || isOurs(path)) continue;
    const isNested = name.endsWith("/") || record.startsWith("160000 ");
    parsed[isNested ? "nested" : "files"].push(path);
  }
  lastParsed.set(root, parsed);
  return parsed;
}

/** Absolute paths, those of submodules and nested repositories included. */
export class Listing {
  readonly files = new Set<string>();
  readonly repositories: string[] = [];
  /** Files and whole folders. */
  readonly ignored = new Set<string>();
  /** The parts that could not be listed, each with the reason. */
  readonly gaps = new Map<string, string>();
  readonly #ours: string[];

  /** With an `earlier` listing, only the repositories that it found are looked for in ignored folders. */
  constructor(
    private readonly project: Project,
    private readonly git: AskGit,
    private readonly earlier?: Listing,
  ) {
    const { worktree, allRecords, caches } = project;
    this.#ours = [allRecords, dirname(caches), jobsFolder(project)].filter((folder) => isInside(folder, worktree));
  }

  /** Throws if the project as a whole cannot be listed. */
  async read(): Promise<this> {
    const { worktree } = this.project;
    await (hasRepository(worktree) ? this.#addRepository(worktree) : this.#addPlainFolder(worktree));
    for (const root of this.earlier?.repositories ?? []) {
      if (!this.repositories.includes(root) && hasRepository(root)) await this.#addNested(root);
    }
    return this;
  }

  #isOurs(path: string): boolean {
    return this.#ours.some((folder) => isInside(path, folder));
  }

  /** Whether the path lay where this listing did not look. */
  overlooks(path: string): boolean {
    return ancestorsOf(path).some((place) => this.ignored.has(place) || this.gaps.has(place));
  }

  async #addNested(root: string): Promise<void> {
    await this.#addRepository(root).catch((error) => this.gaps.set(root, error.message));
  }

  async #addRepository(root: string): Promise<void> {
    this.repositories.push(root);
    const [listed, ignored] = await Promise.all([
      this.git(root, ["ls-files", "-z", "-cos", "--exclude-standard"]),
      this.earlier ? Buffer.alloc(0) : this.git(root, ["ls-files", "-z", "-oi", "--exclude-standard", "--directory"]),
    ]);
    const parsed = parseListing(root, listed, (path) => this.#isOurs(path));
    if (this.files.size + parsed.files.length > limits.snapshotFiles)
      throw new Error(`there are more than ${limits.snapshotFiles} files`);
    for (const path of parsed.files) this.files.add(path);
    const nested = new Set(parsed.nested);
    for (const name of recordsOf(ignored)) {
      const path = pathInRepository(root, name);
      if (!path || this.#isOurs(path)) continue;
      this.ignored.add(path);
      if (name.endsWith("/")) for (const inner of likelyRepositories(path)) nested.add(inner);
    }
    for (const path of nested) if (realOrNothing(path) === path && hasRepository(path)) await this.#addNested(path);
  }

  async #addPlainFolder(root: string): Promise<void> {
    const nested: string[] = [];
    const skips = (path: string, kind: EntryKind): boolean => {
      if (kind !== "folder") return false;
      const isSkipped = !isOpenFolder(path) || [packagesFolder, ".git"].includes(basename(path)) || this.#isOurs(path);
      if (isSkipped) this.ignored.add(path);
      else if (hasRepository(path)) nested.push(path);
      return isSkipped || nested.at(-1) === path;
    };
    let seen = 0;
    await inSlices(walk(root, skips), ([name, kind]) => {
      if (kind !== "folder") this.files.add(below(root, name));
      if (name && ++seen > limits.plainSnapshotFiles)
        throw new Error(`outside git, the limit is ${limits.plainSnapshotFiles} files`);
    });
    for (const path of nested) await this.#addNested(path);
  }
}

const mostChildren = 200;

/** People keep other checkouts as an ignored folder, or side by side in one. */
function likelyRepositories(folder: string): string[] {
  const names = basename(folder) === packagesFolder ? [] : namesOf(folder);
  if (names.includes(".git")) return [folder];
  return names.length > mostChildren ? [] : names.map((name) => below(folder, name));
}
