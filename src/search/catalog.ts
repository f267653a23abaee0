// What git knows of a repository and ripgrep does not. It is kept until the index, an ignore file or a link changes.
import { readdir, readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { lstatOrNothing } from "../core/files.js";
import { below } from "../core/paths.js";
import { linkedGitFolder } from "../core/project.js";
import { inSlices, KeyedQueue, mapInSlices } from "../core/queues.js";
import { ignoring } from "../core/trace.js";
import type { GitLister } from "./git-lister.js";
import { addFolders, childName, skippedFolderOf } from "./names.js";

/** A folder that holds tracked files, as it was last seen. */
interface Folder {
  stamp: string;
  links: string[];
  /** Of its .gitignore, if it has one. */
  ignoreStamp?: string;
}

/** Names are from the repository's root. */
export interface Catalog {
  stamp: string;
  folders: Map<string, Folder>;
  /** Tracked files that an ignore rule matches. */
  ignoredTracked: string[];
  /** Folders such as dist that hold tracked files. */
  skipped: string[];
  /** Those in `folders` that git does not ignore. */
  links: string[];
  submodules: string[];
  /** Whether ripgrep would read the ignore rules otherwise than git does. */
  isMisread: boolean;
}

type Index = Pick<Catalog, "skipped" | "submodules"> & { folders: Set<string>; links: Set<string> };

const keptCatalogs = 256;
const largestRules = 1024 * 1024;
const submoduleMode = "160000";
const linkMode = "120000";
/** ripgrep expands braces, and has no classes such as [[:digit:]]. */
const misreadRule = /^[^#\n]*(\{|\[:)/m;
/** ripgrep does not read a repository's config, which may name a list or include a file that does. */
const misreadSetting = /excludesfile|\[include/i;

const catalogs = new Map<string, Catalog>();
const turns = new KeyedQueue();
const reading = pLimit(8);

function stampOf(path: string): string {
  const stat = lstatOrNothing(path);
  return stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
}

async function holds(path: string, pattern: RegExp): Promise<boolean> {
  const stat = lstatOrNothing(path);
  if (!stat?.isFile() || stat.size > largestRules) return false;
  return pattern.test((await readFile(path, "utf8").catch(ignoring("reading ignore rules"))) ?? "");
}

async function look(path: string): Promise<Folder> {
  const stamp = stampOf(path);
  const entries = stamp ? await readdir(path, { withFileTypes: true }).catch(ignoring("looking for links")) : [];
  const links = entries?.filter((entry) => entry.isSymbolicLink()).map(({ name }) => name) ?? [];
  const hasRules = entries?.some(({ name }) => name === ".gitignore");
  return { stamp, links, ignoreStamp: hasRules ? stampOf(below(path, ".gitignore")) : undefined };
}

/** Whether the folders on the way to `scope`, and those in it, still have the same links and ignore files. */
async function isCurrent({ folders }: Catalog, root: string, scope: string): Promise<boolean> {
  const changed: [string, Folder][] = [];
  await inSlices(folders, ([name, folder]) => {
    if (name && scope && !`${name}/`.startsWith(`${scope}/`) && !scope.startsWith(`${name}/`)) return;
    const path = below(root, name);
    const hasNewRules = folder.ignoreStamp !== undefined && folder.ignoreStamp !== stampOf(below(path, ".gitignore"));
    if (hasNewRules || folder.stamp !== stampOf(path)) changed.push([name, folder]);
  });
  for (const [name, before] of changed) {
    const now = await look(below(root, name));
    if (now.ignoreStamp !== before.ignoreStamp || now.links.join("/") !== before.links.join("/")) return false;
    folders.set(name, now);
  }
  return true;
}

async function readIndex(root: string, git: GitLister): Promise<Index> {
  const folders = new Set([""]);
  const skipped = new Set<string>();
  const links = new Set<string>();
  const submodules: string[] = [];
  await inSlices(await git.list(root, ["--stage"]), (entry) => {
    const name = entry.slice(entry.indexOf("\t") + 1);
    const skippedFolder = skippedFolderOf(name);
    if (skippedFolder) skipped.add(skippedFolder);
    else if (entry.startsWith(submoduleMode)) submodules.push(name);
    else if (entry.startsWith(linkMode)) links.add(name);
    addFolders(folders, skippedFolder ?? name);
  });
  return { folders, skipped: [...skipped], links, submodules };
}

async function load(root: string, git: GitLister, stamp: string, hasMisreadSettings: boolean): Promise<Catalog> {
  const index = await readIndex(root, git);
  const folders = new Map<string, Folder>();
  const untrackedLinks: string[] = [];
  let isMisread = hasMisreadSettings;
  const visit = async (name: string): Promise<void> => {
    const folder = await look(below(root, name));
    folders.set(name, folder);
    for (const link of folder.links)
      if (!index.links.has(childName(name, link))) untrackedLinks.push(childName(name, link));
    if (folder.ignoreStamp && (await holds(join(root, name, ".gitignore"), misreadRule))) isMisread = true;
  };
  await Promise.all(await mapInSlices(index.folders, (name) => reading(visit, name)));
  const [ignoredTracked, untracked] = await Promise.all([
    git.list(root, ["--cached", "--ignored"]),
    untrackedLinks.length > 0 ? git.list(root, ["--others"]).then((names) => new Set(names)) : undefined,
  ]);
  const links = [...index.links, ...untrackedLinks.filter((name) => untracked?.has(name))];
  return { ...index, stamp, folders, ignoredTracked, links, isMisread };
}

/** `scope` is the folder, from `root`, for which the answer must be up to date. `ignoreFile` is the user's own list. */
export function catalogOf(root: string, scope: string, git: GitLister, ignoreFile?: string): Promise<Catalog> {
  return turns.inTurn(root, async () => {
    const own = linkedGitFolder(root) ?? join(root, ".git");
    const common = basename(dirname(own)) === "worktrees" ? dirname(dirname(own)) : own;
    const configs = [join(common, "config"), join(own, "config.worktree")];
    const lists = [join(common, "info", "exclude"), ...(ignoreFile ? [ignoreFile] : [])];
    const stamp = [join(own, "index"), ...configs, ...lists].map(stampOf).join();
    const known = catalogs.get(root);
    if (known?.stamp === stamp && (await isCurrent(known, root, scope))) return known;

    const misread = [
      ...configs.map((file) => holds(file, misreadSetting)),
      ...lists.map((file) => holds(file, misreadRule)),
    ];
    const catalog = await load(root, git, stamp, (await Promise.all(misread)).includes(true));
    if (catalogs.size >= keptCatalogs) catalogs.clear();
    catalogs.set(root, catalog);
    return catalog;
  });
}
