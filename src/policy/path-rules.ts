// The rules about paths, spelled as the paths that they are compared with.

import { dirname, isAbsolute, resolve } from "node:path";
import { eventualPath, lstatOrNothing } from "../core/files.js";
import { ancestorsOf, isInside, withSlashes } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { folded } from "../core/spelling.js";
import { hopsOf } from "../sandbox/links.js";
import { pathPermissions, type Rule } from "./rules.js";

/** What the rules are spelled for. */
export interface Disk extends Pick<Project, "worktree" | "ignoresCase"> {
  /** More folders that commands may change. */
  writable: string[];
}

const aboutPaths = new Set([...pathPermissions, "guarded", "irreversible"]);

/** An absolute pattern's folders up to its first wildcard, with the last slash. */
function fixedFolder(pattern: string): string | undefined {
  return isAbsolute(pattern) ? /^[^*?]*\//.exec(withSlashes(pattern))?.[0] : undefined;
}

/** Whether a link on the way to the folder lies in one of `places`. */
function hasLinkIn(folder: string, places: string[]): boolean {
  const isLink = (path: string): boolean => lstatOrNothing(path)?.isSymbolicLink() === true;
  const links = new Set(ancestorsOf(resolve(folder)).filter(isLink));
  for (const link of links) {
    const around = eventualPath(dirname(link));
    if (places.some((place) => isInside(around, place))) return true;
    for (const next of hopsOf(link).flatMap(ancestorsOf).filter(isLink)) links.add(next);
  }
  return false;
}

/** The folders in which a script could make a link. */
function changeableFolders(rules: Rule[], { worktree, writable }: Disk): string[] {
  const allowed = rules.filter(({ permission, action }) => permission !== "read" && action === "allow");
  const folders = allowed.flatMap(({ pattern }) => fixedFolder(pattern) ?? []);
  return [worktree, ...writable, ...folders.map((folder) => eventualPath(resolve(folder)))];
}

/** `rules` as they apply to `permission` on this disk. A rule that names a folder through a link also names the real one. */
export function spelledRules(rules: Rule[], permission: string, disk: Disk): Rule[] {
  if (!aboutPaths.has(permission)) return rules;
  return rules.flatMap((written) => {
    const rule = { ...written, pattern: withSlashes(written.pattern) };
    if (disk.ignoresCase && rule.action !== "allow") rule.ignoresCase = true;
    const folder = fixedFolder(rule.pattern);
    if (folder === undefined) return [rule];
    const realFolder = withSlashes(eventualPath(resolve(folder))).replace(/\/?$/, "/");
    // A name with a wildcard in it would match other folders too.
    if (realFolder === folder || (rule.action === "allow" && /[*?]/.test(realFolder))) return [rule];
    // A script must not widen an allow by making a link.
    if (rule.action === "allow" && hasLinkIn(folder, changeableFolders(rules, disk))) return [rule];
    const real = { ...rule, pattern: realFolder + rule.pattern.slice(folder.length) };
    return [rule, folded(realFolder) === folded(folder) ? real : { ...real, linkedFolder: folder }];
  });
}
