// Packages outside the project that it links to. A command can plant a link, so only those of first sight are shown.

import { existsSync, readdirSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { lstatOrNothing, pathsIn, realOrNothing, smallText, unlessUnreachable } from "../core/files.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import type { LinkedPackage, Project } from "../core/project.js";
import { firstSight, packageFolders } from "../core/project.js";
import { hopsOf } from "./links.js";
import { isShowable, secrets } from "./machine.js";
import { type Mount, readOnly } from "./mounts.js";

/** As deep as `packages/group/name`. */
const deepestWorkspace = 3;
const mostFolders = 1_000;

/** The folders of the project that may have packages of their own. */
function workspacesOf({ directory, worktree }: Project): Set<string> {
  const depths = new Map([
    [worktree, 0],
    [directory, 0],
  ]);
  for (const [folder, depth] of depths) {
    if (depth === deepestWorkspace || depths.size >= mostFolders) continue;
    for (const entry of unlessUnreachable(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const isSkipped = !entry.isDirectory() || entry.name.startsWith(".") || entry.name === "node_modules";
      if (!isSkipped && depths.size < mostFolders) depths.set(join(folder, entry.name), depth + 1);
    }
  }
  return new Set([...ancestorsOf(directory).filter((folder) => isInside(folder, worktree)), ...depths.keys()]);
}

const hasAny = (folder: string, names: string[]): boolean => names.some((name) => existsSync(join(folder, name)));

/** The links in its node_modules, and those that an install would make there. */
function nodePackagesOf(folder: string): string[] {
  const installed = pathsIn(join(folder, "node_modules")).flatMap((path) =>
    /\/@[^/]+$/.test(path) ? pathsIn(path) : path,
  );
  const links = installed.filter((path) => lstatOrNothing(path)?.isSymbolicLink());
  const specifiers = smallText(join(folder, "package.json")).matchAll(/:\s*"(?:file|link|portal):([^"]+)"/g);
  const declared = Array.from(specifiers, ([, path = ""]) => resolve(folder, path));
  return [...links, ...declared].filter((path) => hasAny(path, ["package.json", "index.js"]));
}

/** What `pip install -e` has added to the module path of a virtual environment in `folder`. */
function pythonPackagesOf(folder: string): string[] {
  const versions = [".venv", "venv"].flatMap((name) => pathsIn(join(folder, name, "lib")));
  const named = versions
    .flatMap((version) => pathsIn(join(version, "site-packages")))
    .flatMap((file) => {
      if (file.endsWith(".pth")) return smallText(file).split(/\r?\n/).filter(isAbsolute);
      if (!/\/__editable__\w+_finder\.py$/.test(file)) return [];
      const mapping = /^MAPPING\b.*/m.exec(smallText(file))?.[0] ?? "";
      return Array.from(mapping.matchAll(/'(\/[^']+)'/g), ([, path = ""]) => (existsSync(path) ? path : `${path}.py`));
    });
  const manifests = ["pyproject.toml", "setup.py", "setup.cfg"];
  return named.filter((path) => [path, dirname(path), dirname(dirname(path))].some((each) => hasAny(each, manifests)));
}

/** With the packages that those link to in turn, and the node_modules where they find their dependencies. */
export function findLinkedPackages(project: Project): LinkedPackage[] {
  const isOutside = (path: string): boolean => !isInside(path, project.worktree);
  const folders = workspacesOf(project);
  const found = new Map<string, LinkedPackage>();
  function add(path: string): string | undefined {
    const real = realOrNothing(path);
    if (!real || !isOutside(real)) return undefined;
    const links = [...(found.get(real)?.links ?? []), path, ...hopsOf(path)];
    found.set(real, { path: real, links: [...new Set(links)].filter((link) => link !== real && isOutside(link)) });
    return real;
  }
  for (const folder of folders) {
    for (const path of pythonPackagesOf(folder)) add(path);
    for (const path of nodePackagesOf(folder)) {
      const real = add(path);
      // What a package manager has installed has its dependencies beside it.
      if (!real || real.includes("/node_modules/") || folders.size >= 2 * mostFolders) continue;
      folders.add(real);
      for (const dependencies of packageFolders({ directory: real })) {
        add(dependencies);
        folders.add(dirname(dependencies));
      }
    }
  }
  const isInAnother = (path: string): boolean => ancestorsOf(dirname(path)).some((folder) => found.has(folder));
  const isNeeded = ({ path, links }: LinkedPackage): boolean =>
    path.endsWith("/node_modules") || ![path, ...links].every(isInAnother);
  return [...found.values()].filter(isNeeded);
}

/** Those of first sight that are still where they were. */
export function linkedPackages(project: Project): LinkedPackage[] {
  const { packages = [] } = firstSight(project);
  const hidden = packages.length > 0 ? secrets() : [];
  return packages.filter(({ path }) => realOrNothing(path) === path && isShowable(path, hidden));
}

export const linkedPackageMounts = (project: Project): Mount[] =>
  linkedPackages(project).flatMap(({ path: source, links }) => [
    readOnly(source),
    ...links.map((path): Mount => ({ kind: "link", path, source })),
  ]);
