// What commands are granted, or kept from, only because there are no mounts.

import { dirname, join, resolve } from "node:path";
import { eventualPath, lstatOrNothing, namesOf, realOrNothing, smallText } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { outerGitFolders, type Project } from "../../core/project.js";
import { agentFiles } from "../machine.js";
import type { Profile, Secret } from "../mounts.js";
import type { SettingsCopy } from "../settings/copies.js";

/** Tools look for these in every folder above the project, and stop at one that is there and refused. */
const soughtAbove = [
  ...["package.json", "tsconfig.json", "jsconfig.json", "pnpm-workspace.yaml", ".browserslistrc", ".nvmrc"],
  ...["pyproject.toml", ".python-version", "Cargo.toml", "rust-toolchain.toml", "go.mod", "go.work"],
  ...[".editorconfig", ".gitignore", ".ignore", ".tool-versions"],
];
/** These too, but they can hold a login. */
const settingsSoughtAbove = [".cargo/config.toml", ".cargo/config", ".yarnrc", ".yarnrc.yml", ".npmrc"];

/** A command could have made one in /tmp, so links are left out. */
export function filesAbove({ worktree }: Project, copies: SettingsCopy[]): string[] {
  const named = (names: string[]): string[] =>
    ancestorsOf(dirname(worktree)).flatMap((folder) => names.map((name) => join(folder, name)));
  const hasNoLogin = (path: string): boolean => copies.some((copy) => copy.path === path && !copy.hasLogin);
  return [
    ...named(soughtAbove).filter((path) => lstatOrNothing(path)?.isFile()),
    ...named(settingsSoughtAbove).filter(hasNoLogin),
  ];
}

/**
 * The `.git` file of each worktree that commands cannot change. `git worktree remove` checks that file first. If it could
 * read it, it would fail on the worktree's files and still destroy its index.
 */
export function otherWorktrees(project: Project, changeable: string[]): Secret[] {
  const entries = join(outerGitFolders(project)?.common ?? join(project.worktree, ".git"), "worktrees");
  return namesOf(entries)
    .map((name) => resolve(entries, name, smallText(join(entries, name, "gitdir")).trim()))
    .flatMap((path) => realOrNothing(path) ?? [])
    .filter((path) => path.endsWith("/.git") && !changeable.some((folder) => isInside(path, folder)))
    .map((path) => ({ path, isDirectory: false }));
}

/** /tmp, unless a home folder inside it has to be kept from commands. */
export function openTmp(): string[] {
  const [tmp, home] = [eventualPath("/tmp"), homeFolder()];
  return home !== tmp && isInside(home, tmp) ? [] : [tmp];
}

/**
 * For an enforcer that only grants. Containers often have the home folder in the project, or at /tmp, and the agent's own
 * files would keep commands from making any file there. So those are not hidden, unless something else has to be.
 */
export function withOpenFolders(profile: Profile, folders: string[], copies: SettingsCopy[]): Profile {
  const withoutLogin = copies.filter(({ hasLogin }) => !hasLogin).map(({ path }) => path);
  const mayShow = [...agentFiles(), ...withoutLogin].map(eventualPath);
  const open = folders.filter((folder) =>
    profile.secrets.every(({ path }) => !isInside(path, folder) || mayShow.includes(path)),
  );
  const secrets = profile.secrets.filter(({ path }) => !open.some((folder) => isInside(path, folder)));
  return { ...profile, secrets };
}
