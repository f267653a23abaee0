// What a repository names outside the project: hooks, borrowed objects and included settings. A command can rewrite all
// of these names, so a path is shown only if it was named at first sight, before anything of ours had run there.

import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { eventualPath, namesOf, realOrNothing, savePrivately, smallText } from "../core/files.js";
import { expandPath } from "../core/home.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import type { FirstSight, Project } from "../core/project.js";
import { commonGitFolder, firstSight, firstSightFile, linkedGitFolder, shortHash } from "../core/project.js";
import { attempt } from "../core/trace.js";
import { findLinkedPackages } from "./linked-packages.js";
import { hopsOf } from "./links.js";
import { isRunnable, isShowable, secrets, systemMounts } from "./machine.js";
import { isInSight, type Mount } from "./mounts.js";
import { saveScript, shellText } from "./settings/copies.js";

export interface OutwardPath {
  kind: "hook" | "objects" | "include" | "rules" | "file";
  /** As git reaches it, perhaps through links. */
  path: string;
}

export interface RepositoryView {
  mounts: Mount[];
  /** What stays out of sight, but for hooks, which say so themselves. */
  unseen: OutwardPath[];
}

/** Git's own limits on chains of alternates and of includes are lower. */
const mostFiles = 32;

/** `first`, and all that `next` leads to from there. */
function reachedFrom(first: string, next: (path: string) => string[]): string[] {
  const reached = new Set([first]);
  for (const path of reached) if (reached.size < mostFiles) for (const more of next(path)) reached.add(more);
  return [...reached].slice(0, mostFiles);
}

function valuesOf(config: string, key: string): string[] {
  const lines = config.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*(?:"([^"\\n]*)"|([^#;\\n]*))`, "gim"));
  return Array.from(lines, ([, quoted, bare = ""]) => quoted ?? bare.trim()).filter(Boolean);
}

function hooksIn(folder: string): string[] {
  const names = namesOf(folder).filter((name) => /^[a-z\d-]+$/.test(name));
  return names
    .slice(0, 4 * mostFiles)
    .map((name) => join(folder, name))
    .filter(isRunnable);
}

function outwardPaths({ worktree }: Project, common: string): OutwardPath[] {
  const stores = reachedFrom(join(common, "objects"), (store) =>
    (smallText(join(store, "info", "alternates")).match(/^[^#\n].*/gm) ?? []).map((line) => resolve(store, line)),
  );
  const configs = reachedFrom(join(common, "config"), (file) =>
    valuesOf(smallText(file), "path").map((path) => expandPath(path, dirname(file))),
  );
  const config = configs.map(smallText).join("\n");
  const named = (key: string): string[] => valuesOf(config, key).map((path) => expandPath(path, worktree));
  const found: Record<OutwardPath["kind"], string[]> = {
    objects: stores.slice(1),
    include: configs.slice(1),
    hook: [join(common, "hooks"), ...named("hooksPath")].flatMap(hooksIn),
    rules: named("excludesFile"),
    file: named("(?:attributesFile|template|hooksPath)"),
  };
  const isOutside = (path: string): boolean => !isInside(path, worktree) && !isInside(path, common);
  const leadsOut = (path: string): boolean =>
    realOrNothing(path) !== undefined && [path, ...hopsOf(path)].some(isOutside);
  return Object.entries(found).flatMap(([kind, paths]) =>
    paths.filter(leadsOut).map((path) => ({ kind, path }) as OutwardPath),
  );
}

/** A separate git folder has no way back to its project, so it must at least be no other project's. */
function separateGitFolder({ worktree }: Project): string | undefined {
  const folder = linkedGitFolder(worktree);
  if (!folder || isInside(folder, worktree) || basename(folder) === ".git") return undefined;
  const config = smallText(join(folder, "config"));
  const isFree = valuesOf(config, "bare").includes("false") && valuesOf(config, "worktree").length === 0;
  return isFree && existsSync(join(folder, "HEAD")) ? folder : undefined;
}

export function recordFirstSight(project: Project): void {
  const { worktree, allRecords, records } = project;
  if (existsSync(firstSightFile(records))) return;
  const sight: FirstSight = { format: 1, worktree, paths: [] };
  // The commands of a project around this one could write here.
  const wasInReach = ancestorsOf(worktree).some((folder) =>
    existsSync(firstSightFile(join(allRecords, shortHash(folder)))),
  );
  if (!wasInReach) {
    sight.gitFolder = separateGitFolder(project);
    const common = sight.gitFolder ?? commonGitFolder(project);
    sight.paths = outwardPaths(project, common).flatMap(({ path }) => realOrNothing(path) ?? []);
    sight.packages = attempt("finding linked packages", () => findLinkedPackages(project));
  }
  savePrivately(firstSightFile(records), JSON.stringify(sight));
}

/** Git skips a hook that it cannot find, so one that is out of sight is replaced by one that refuses. */
function refusingHook(hook: string, folder: string): string {
  const message = `The git hook ${hook} is outside the sandbox. The user can add it to the option sandbox.allowRead.`;
  return saveScript(folder, `#!/bin/sh\nprintf '%s\\n' ${shellText(message)} >&2\nexit 1\n`);
}

const holdsLogin = (file: string): boolean =>
  /extraheader|token|passw|secret|https?:\/\/[^\s/]*@/i.test(smallText(file));

export function repositoryView(
  project: Project,
  { allowRead, allowWrite }: { allowRead: string[]; allowWrite: string[] },
  { folder, hookFolders }: { folder: string; hookFolders: string[] },
  hasMounts: boolean,
): RepositoryView {
  const { worktree } = project;
  const view: RepositoryView = { mounts: [], unseen: [] };
  const common = commonGitFolder(project);
  const isAmong = (path: string, folders: string[]): boolean => folders.some((each) => isInside(path, each));
  const globalHooks = hookFolders.flatMap(hooksIn);
  const outward = [
    ...outwardPaths(project, common),
    ...globalHooks.map((path): OutwardPath => ({ kind: "hook", path })),
  ];
  if (outward.length === 0) return view;
  const usersOwn = globalHooks.filter((hook) => !isAmong(eventualPath(dirname(hook)), [worktree, ...allowWrite]));
  const vouched = [...firstSight(project).paths, ...usersOwn.map(eventualPath)];
  const hidden = secrets();
  const system = systemMounts();
  for (const { kind, path } of outward) {
    const real = eventualPath(path);
    // Under our own caches a command could choose the name of a mount point.
    const places = [path, ...hopsOf(path)].filter(
      (place) => !isAmong(place, ["/proc", "/dev", dirname(project.caches)]),
    );
    // Git passes over settings that are missing, but nothing of it works if they are there and refused.
    const isVouched = vouched.includes(real) && !(hasMounts && kind === "include" && holdsLogin(real));
    if (isInSight(system, real) || isAmong(real, [worktree, common, ...allowRead, ...allowWrite])) {
      // Only the way there is out of sight.
      view.mounts.push(...places.map((place): Mount => ({ kind: "link", path: place, source: real })));
    } else if (isVouched && isShowable(path, hidden)) {
      view.mounts.push(...places.map((place): Mount => ({ kind: "read", path: place, source: real })));
    } else if (kind === "hook") {
      const source = refusingHook(real, folder);
      view.mounts.push(...places.map((place): Mount => ({ kind: "read", path: place, source })));
    } else {
      view.unseen.push({ kind, path: real });
    }
  }
  return view;
}
