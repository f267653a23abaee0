// Keeps links working in a sandbox that shows only parts of the machine.

import { readdirSync, readlinkSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { eventualPath, lstatOrNothing, realOrNothing, unlessUnreachable } from "../core/files.js";
import { homeFolder, xdgFolder } from "../core/home.js";
import { isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { isRunnable, isShowable, toolchainFolders } from "./machine.js";
import { isInSight, type Mount, readOnly, type Secret } from "./mounts.js";

/** The kernel's own limit. */
const mostLinks = 40;

/** Each path that a link leads through, and then the real one. */
export function hopsOf(link: string): string[] {
  const hops: string[] = [];
  let path = link;
  while (hops.length < mostLinks && lstatOrNothing(path)?.isSymbolicLink()) {
    path = resolve(eventualPath(dirname(path)), readlinkSync(path));
    hops.push(path);
  }
  return [...new Set([...hops, eventualPath(link)])];
}

const listings = new Map<string, { changedAt: number; links: string[] }>();

export function linksInFolder(folder: string): string[] {
  const changedAt = unlessUnreachable(() => statSync(folder, { throwIfNoEntry: false }))?.ctimeMs;
  if (changedAt === undefined) return [];
  const known = listings.get(folder);
  if (known?.changedAt === changedAt) return known.links;
  const entries = unlessUnreachable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const links = entries
    .filter((entry) => entry.isSymbolicLink())
    .map(({ name }) => join(folder, name))
    // Most lead to a neighbour or to the system's programs, which are in sight anyway.
    .filter((link) => hopsOf(link).some((hop) => dirname(hop) !== folder && !/^\/(usr|etc|opt|nix|gnu)\//.test(hop)));
  listings.set(folder, { changedAt, links });
  return links;
}

/** An installed program needs its whole folder. One that lies elsewhere, as among dotfiles, is shown alone. */
function installedWith(program: string): string[] {
  const home = homeFolder();
  const isInstalled = [join(home, ".local"), xdgFolder("DATA")].some((folder) => isInside(program, folder));
  const inPackage = /^.*\/node_modules\/(@[^/]+\/)?[^/]+(?=\/)/.exec(program)?.[0];
  if (inPackage) return [inPackage];
  const folders = isInstalled ? toolchainFolders(dirname(program), home) : [];
  return folders.length > 0 ? folders : [program];
}

/** What must be shown for these programs to start, where they are links. */
export function programTargets(programs: string[], hidden: Secret[]): Mount[] {
  const targets = programs.filter(isRunnable).flatMap(hopsOf).flatMap(installedWith);
  return [...new Set(targets)].filter((path) => isShowable(path, hidden)).map(readOnly);
}

/** `mounts`, with a link at each other path by which the user reaches the project. */
export function withAliases(mounts: Mount[], { aliases, directory, worktree }: Project): Mount[] {
  return aliases.reduce((all, alias) => {
    let path = alias;
    let source = directory;
    while (
      source !== worktree &&
      basename(path) === basename(source) &&
      realOrNothing(dirname(path)) === dirname(source)
    ) {
      path = dirname(path);
      source = dirname(source);
    }
    if (isInSight(all, dirname(path))) return all;
    // What was to be mounted under the link is reached through it.
    return [...all.filter((mount) => !isInside(mount.path, path)), { kind: "link", path, source }];
  }, mounts);
}
