// What a scan of a folder of the project would pass over in silence.
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { toFailure } from "../core/errors.js";
import { lstatOrNothing } from "../core/files.js";
import { isInside, relativeTo, type Target } from "../core/paths.js";
import { realBehindDoor } from "../core/pin.js";
import { hasRepository } from "../core/project.js";
import { inSlices } from "../core/queues.js";
import { oneLine } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import type { Call } from "../sdk/handler.js";
import { type Catalog, catalogOf } from "./catalog.js";
import { GitLister } from "./git-lister.js";
import { childName, skippedFolderOf } from "./names.js";
import { peekMs } from "./scan.js";
import { type Link, nothingPassedOver, type Survey } from "./survey-types.js";
import { Visibility } from "./visibility.js";

type Surveying = Pick<Call, "project" | "workspace" | "sandbox" | "access" | "signal" | "note">;

interface Repository {
  root: string;
  catalog: Catalog;
}

/** The repository at `root` and its submodules, as far as they overlap `folder`. */
async function repositoriesAt(
  root: string,
  folder: string,
  git: GitLister,
  ignoreFile?: string,
): Promise<Repository[]> {
  const overlaps = isInside(root, folder) || isInside(folder, root);
  if (!overlaps || !hasRepository(root) || realBehindDoor(root) !== root) return [];
  const catalog = await catalogOf(root, isInside(folder, root) ? relativeTo(root, folder) : "", git, ignoreFile);
  const roots = catalog.submodules
    .map((name) => join(root, name))
    .filter((inner) => inner !== root && isInside(inner, root));
  const inner = await Promise.all(roots.map((submodule) => repositoriesAt(submodule, folder, git, ignoreFile)));
  return [{ root, catalog }, ...inner.flat()];
}

/** What `namesIn` gives for each repository, from `folder` and less what lies outside it. */
async function namesBelow(
  folder: string,
  repositories: Repository[],
  namesIn: (repository: Repository) => string[] | Promise<string[]>,
): Promise<string[]> {
  const found: string[] = [];
  for (const repository of repositories) {
    const { root } = repository;
    const isAround = isInside(folder, root) && folder !== root;
    const way = isAround ? `${relativeTo(root, folder)}/` : relativeTo(folder, root);
    await inSlices(await namesIn(repository), (name) => {
      if (!isAround) found.push(childName(way, name));
      else if (name.startsWith(way) && name !== way) found.push(name.slice(way.length));
    });
  }
  return found;
}

/** Outside git. It stops after `peekMs`. */
async function walkForLinks(root: string): Promise<string[]> {
  const deadline = performance.now() + peekMs;
  const links: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    if (performance.now() > deadline) break;
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(ignoring("looking for links"));
    await inSlices(entries ?? [], (entry) => {
      const name = childName(folder, entry.name);
      if (entry.isSymbolicLink()) links.push(name);
      else if (entry.isDirectory() && !skippedFolderOf(`${name}/`)) folders.push(name);
    });
  }
  return links;
}

/** Undefined for a link to something that the scan of `folder` sees under its own name. */
function describeLink(
  name: string,
  folder: string,
  repositories: Repository[],
  { project, access }: Surveying,
): Link | undefined {
  const path = join(folder, name);
  if (skippedFolderOf(`${name}/`) || !lstatOrNothing(path)?.isSymbolicLink()) return undefined;
  const real = realBehindDoor(path);
  // Nothing is told of what lies outside the project, not even whether it exists.
  if (!real || !isInside(real, project.worktree)) return { name };
  const isFolder = lstatOrNothing(real)?.isDirectory() === true;
  const holder = isFolder ? real : dirname(real);
  const isTracked = repositories.some(({ root, catalog }) => catalog.folders.has(relativeTo(root, holder)));
  if (isTracked && isInside(real, folder)) return undefined;
  return access.mayRead(real) && access.mayRead(path) ? { name, kind: isFolder ? "folder" : "file" } : { name };
}

async function surveyFolder(folder: string, everyLink: boolean, call: Surveying): Promise<Survey> {
  const git = new GitLister(call);
  const ignoreFile = await call.sandbox.ignoreFile();
  const repositories = await repositoriesAt(call.project.worktree, folder, git, ignoreFile);
  const gather = namesBelow.bind(undefined, folder, repositories);
  const linksAmong = async (names: string[]): Promise<Link[]> => {
    const links: (Link | undefined)[] = [];
    await inSlices(names, (name) => links.push(describeLink(name, folder, repositories, call)), call.signal);
    return links.filter((link) => link !== undefined);
  };
  if (everyLink) {
    const untracked =
      repositories.length > 0 ? gather(({ root }) => git.list(root, ["--others"])) : walkForLinks(folder);
    return { ...nothingPassedOver, links: await linksAmong(await untracked) };
  }
  const isMisread = repositories.some(({ catalog }) => catalog.isMisread);
  return {
    ignoredTracked: await gather(({ catalog }) => catalog.ignoredTracked),
    skipped: await gather(({ catalog }) => catalog.skipped),
    links: await linksAmong(await gather(({ catalog }) => catalog.links)),
    ignored: isMisread ? await gather(({ root }) => git.ignored(root)) : undefined,
  };
}

export async function survey(everyLink: boolean, call: Surveying, target: Target): Promise<Survey> {
  const { access, signal, note } = call;
  // The survey looks at the files themselves, and a fork's lie elsewhere.
  const project = { ...call.project, worktree: target.root };
  const folder = target.real;
  const isProjectFolder =
    target.zone === "project" && isInside(folder, project.worktree) && lstatOrNothing(folder)?.isDirectory();
  if (!isProjectFolder) return nothingPassedOver;
  const found = await surveyFolder(folder, everyLink, { ...call, project }).catch((error): Survey => {
    signal.throwIfAborted();
    note(`The search may miss tracked files that an ignore rule matches: ${oneLine(toFailure(error).message, 200)}`);
    return nothingPassedOver;
  });
  // A script that sees the project can list these itself, and each scan applies the read rules.
  if (access.seesProject) return found;
  const visibility = await Visibility.of(call, target);
  const shown = async <T>(items: T[], nameOf: (item: T) => string): Promise<T[]> => {
    const kept: T[] = [];
    await inSlices(items, (item) => visibility.mayShow(join(folder, nameOf(item))) && kept.push(item), signal);
    return kept;
  };
  const ignoredTracked = await shown(found.ignoredTracked, String);
  visibility.noteLeftOut();
  return {
    ignoredTracked,
    skipped: await shown(found.skipped, String),
    links: await shown(found.links, ({ name }) => name),
    ignored: found.ignored && (await shown(found.ignored, String)),
  };
}
