// Every sandbox that is ever made, side by side. A process reaches nothing that its profile does not name.

import { basename, isAbsolute, join } from "node:path";
import { eventualPath, realOrNothing } from "../core/files.js";
import { homeFolder } from "../core/home.js";
import { isInside } from "../core/paths.js";
import { identityOf } from "../core/pin.js";
import type { Project } from "../core/project.js";
import { outerGitFolders, packageFolders } from "../core/project.js";
import { type PrivateCache, withCaches } from "./caches.js";
import { linkedPackageMounts } from "./linked-packages.js";
import { linksInFolder, programTargets, withAliases } from "./links.js";
import {
  isShowable,
  minimalMounts,
  pathEntries,
  programMounts,
  secrets,
  systemMounts,
  toolchainMounts,
} from "./machine.js";
import type { Mount, Profile, Secret } from "./mounts.js";
import { isInSight, mountAt, readOnly, withUnseen, writable } from "./mounts.js";
import { filesAbove, otherWorktrees } from "./path-rules/surroundings.js";
import type { RepositoryView } from "./repository.js";
import { distFile, ripgrepPath, runtimePaths } from "./runtime.js";
import { type SettingsCopy, withSettings } from "./settings/copies.js";
import type { Cache } from "./toolchains.js";
import { withWorktreeGuard } from "./worktree-guard.js";

/** The user's `sandbox` option, with its defaults and with absolute paths. */
export interface Allowances {
  network: boolean;
  allowRead: string[];
  allowWrite: string[];
}

/** What git and the commands are shown of the machine. */
export interface Surroundings extends Allowances {
  project: Project;
  settings: SettingsFiles;
  repository: RepositoryView;
  hasMounts: boolean;
}

/** What is shown of the user's settings. */
export interface SettingsFiles {
  /** Holds every copy. */
  folder: string;
  /** The copy of all of git's global settings. Absent where the user has none, or runs are not confined. */
  gitconfig?: string;
  copies: SettingsCopy[];
  /** What the settings name, such as certificates and mirrors on disk. */
  files: string[];
  /** Folders of git hooks that they name. */
  hookFolders: string[];
  /** The caches that they move. */
  caches: Cache[];
}

const offline = (mounts: Mount[], hidden: Secret[]): Profile => ({ mounts, secrets: hidden, network: false });
const systemAndToolchains = (): Mount[] => [...systemMounts(), ...toolchainMounts()];

/** For finding out whether bwrap works. */
export const probeProfile = (): Profile => offline(minimalMounts(), []);

/** For finding out whether an enforcer without mounts does. `folder` holds what is tried. */
export function effectsProfile(folder: string, git: string | undefined): Profile {
  const programs = [...runtimePaths().map(readOnly), ...programTargets(git ? [git] : [], [])];
  const mounts = [...systemAndToolchains(), ...programs, readOnly(folder), writable(join(folder, "open"))];
  // Hiding the folder ends any grant on the temporary folder around it.
  return offline(mounts, [
    { path: folder, isDirectory: true },
    { path: join(folder, "hidden"), isDirectory: false },
  ]);
}

/** For asking one of the user's programs its version. */
export function versionProfile(program: string): Profile {
  const hidden = secrets();
  return offline(withUnseen(systemAndToolchains(), programTargets([program], hidden)), hidden);
}

/** A script's own process: nothing writable, no network, and of the user's files only `folders`. */
export function runnerProfile(project: Project, folders: string[]): Profile {
  const seesProject = folders.includes(project.worktree);
  const own = [...runtimePaths(), ...["runner.cjs", "boot.cjs", "worker.cjs"].map(distFile)];
  const mounts: Mount[] = [
    ...minimalMounts(),
    ...(seesProject ? [] : [{ kind: "empty", path: project.directory } as const]),
    ...[...own, ...folders].map(readOnly),
  ];
  return offline(mounts, secrets());
}

/** ripgrep, over one target. */
export function searchProfile(root: string, identity: string | undefined, hasMounts?: boolean): Profile {
  // With mounts git does not list the keys in a home folder, so a search passes over them. Without, it does.
  const hidden = !hasMounts && isInside(homeFolder(), root) ? secrets() : [];
  return offline([...minimalMounts(), readOnly(ripgrepPath()), { kind: "read", path: root, identity }], hidden);
}

/** ast-grep, over a folder of copies. */
export const parserProfile = (program: string, folder: string): Profile =>
  offline([...minimalMounts(), readOnly(program), readOnly(folder)], []);

export const sqliteFolder = "/.code-mode-database";

/** SQLite, over the folder of one database, whose log and locks come and go beside it. `packages` holds the driver. */
export function sqliteProfile(packages: string, folder: string, identity: string): Profile {
  const own = [...runtimePaths(), distFile("db-reader.cjs"), packages].map(readOnly);
  return offline([...minimalMounts(), ...own, { kind: "read", path: sqliteFolder, source: folder, identity }], []);
}

/** What git and every command see, all of it read-only. */
function readableMounts(surroundings: Surroundings, hidden: Secret[]): Mount[] {
  const { project, settings, repository, allowRead, allowWrite } = surroundings;
  const isChangeable = (path: string): boolean =>
    [project.worktree, ...allowWrite].some((folder) => isInside(path, folder));
  const given = [
    // A toolchain inside the project is the project's, and stays as writable as that is.
    ...systemAndToolchains().filter(({ path }) => !isChangeable(path)),
    ...[...allowRead, ...allowWrite].filter((path) => !isInside(path, project.worktree)).map(readOnly),
    readOnly(project.worktree),
    readOnly(settings.folder),
  ];
  const git = outerGitFolders(project)?.common;
  const named = settings.files.filter((path) => isShowable(path, hidden));
  // A link that a command could have made must bring nothing into sight.
  const linksIn = (folders: string[]): string[] =>
    folders.filter((folder) => !isChangeable(eventualPath(folder))).flatMap(linksInFolder);
  const system = programMounts();
  const userFolders = pathEntries().filter((entry) => !isInSight(system, entry) || entry === "/usr/local/bin");
  return withUnseen(given, [
    ...[...(git ? [git] : []), ripgrepPath(), ...packageFolders(project), ...named].map(readOnly),
    ...programTargets(linksIn(userFolders), hidden),
    ...repository.mounts,
  ]);
}

/** Where Git LFS keeps what its filter makes during a query. */
export const lfsScratch = ({ hasMounts, settings }: Surroundings): string =>
  hasMounts ? "/.code-mode-lfs" : join(settings.folder, "lfs");

/** A git that only reads. A repository's config can name programs, so it is confined like one. */
export function gitQueryProfile(surroundings: Surroundings): Profile {
  const hidden = secrets();
  const scratch: Mount = { kind: surroundings.hasMounts ? "memory" : "write", path: lfsScratch(surroundings) };
  const mounts = [...readableMounts(surroundings, hidden), scratch];
  return withSettings(offline(mounts, hidden), surroundings.settings.copies, surroundings.project);
}

/** The git that takes back a change to a repository. It is given the profile of a `query`, and sees `shown` too. */
export function gitWritingProfile(query: Profile, project: Project, shown: string[]): Profile {
  const common = outerGitFolders(project)?.common;
  const repositories = common ? [common, project.worktree] : [project.worktree];
  return { ...query, mounts: [...query.mounts, ...shown.map(readOnly), ...repositories.map(writable)] };
}

/** `git config`, over one file of the user's own settings. */
export function gitConfigProfile(git: string, file: string): Profile {
  const shown = [...programTargets([git], []), readOnly(file)];
  const mounts = withUnseen(systemAndToolchains(), shown);
  return offline(withUnseen(mounts, [readOnly(eventualPath(file))]), []);
}

/** A git that reads the objects that are kept for undo. They came from the project, and are trusted no more than it is. */
export const gitObjectsProfile = (repository: string): Profile =>
  offline([...systemAndToolchains(), readOnly(repository)], secrets());

/** `cp`, from caches that commands can write in to a fork's own. */
export const copyProfile = (from: string[], to: string): Profile =>
  offline([...systemAndToolchains(), ...from.map(readOnly), writable(to)], []);

export interface CommandFolders {
  tmp: string;
  /** The parts of the project that the rules let the agent edit. */
  editable: string[];
  caches: PrivateCache[];
}

/** The project's commands, managed scripts and services. */
export function commandProfile(surroundings: Surroundings, { tmp, caches, editable }: CommandFolders): Profile {
  const { project, settings, allowWrite, network, hasMounts } = surroundings;
  const { worktree } = project;
  const hidden = secrets();
  const home = homeFolder();
  const inProject = editable.filter((folder) => isInside(folder, worktree) && realOrNothing(folder) === folder);
  const git = inProject.includes(worktree) ? outerGitFolders(project)?.common : undefined;
  const beyond = allowWrite.filter((path) => !isInside(path, worktree));
  const changeable = [tmp, ...beyond, ...(git ? [git] : []), ...inProject];
  const readable = withUnseen(readableMounts(surroundings, hidden), linkedPackageMounts(project));
  const visible = [...readable, ...changeable.map(writable)];
  const emptyHome: Mount[] = home === "/" || isInSight(visible, home) ? [] : [{ kind: "empty", path: home }];
  const roots = [worktree, tmp, ...beyond];
  let base = [...emptyHome, ...visible];
  if (hasMounts) {
    base = withWorktreeGuard([{ kind: "write", path: "/tmp", source: tmp }, ...base], roots, settings.folder);
  } else {
    // Many programs know no other place than /tmp, so they get the machine's own.
    base = [...emptyHome, writable("/tmp"), ...visible, ...filesAbove(project, settings.copies).map(readOnly)];
    hidden.push(...otherWorktrees(project, [...roots, eventualPath("/tmp")]));
    // This ends the grant on /tmp at a project that lies there and is to be read-only.
    if (!inProject.includes(worktree)) hidden.push({ path: worktree, isDirectory: true });
  }
  const mounts = withAliases(withCaches(base, caches, hidden), project);
  return withSettings({ mounts, secrets: hidden, network }, settings.copies, project);
}

/** A language server sees what `commands` do, and `programs`. It has no network, and writes only in `tmp` and the caches. */
export function languageServerProfile(commands: Profile, tmp: string, programs: string[]): Profile {
  const mounts = commands.mounts.map((mount): Mount => {
    if (mount.kind !== "write" || mount.cache || isInside(mount.source ?? mount.path, tmp)) return mount;
    return { ...mount, kind: "read" };
  });
  const own = [...runtimePaths(), distFile("warden.cjs"), ...programs].map(readOnly);
  return offline(withUnseen(mounts, [...programTargets(programs, commands.secrets), ...own]), commands.secrets);
}

export interface NamedSandboxFolders {
  worktree: string;
  /** Each is seen at the root, under its own name. */
  own: string[];
  /** Where the other sandboxes are. */
  jobs: string;
}

export const namedSandboxTools = "/.code-mode";

/** A named sandbox's commands. Without `seesProject`, /workspace is empty. */
export function namedSandboxProfile(
  { worktree, own, jobs }: NamedSandboxFolders,
  seesProject: boolean,
  network: boolean,
): Profile {
  const mounts: Mount[] = [
    ...systemAndToolchains().filter(({ path }) => !isInside(path, worktree)),
    { kind: "read", path: `${namedSandboxTools}/rg`, source: ripgrepPath() },
    seesProject ? { kind: "read", path: "/workspace", source: worktree } : { kind: "empty", path: "/workspace" },
    ...own.map(
      (source): Mount => ({ kind: "write", path: `/${basename(source)}`, source, identity: identityOf(source) }),
    ),
  ];
  // The project is hidden at its own path, which may lie in a system folder such as /usr/src.
  return { mounts, secrets: secrets([jobs, worktree]), network };
}

/** npm holds the user's tokens, so it sees nothing of the project. `named` are the files that its settings name. */
export function npmProfile(npmrc: string, named: string[], folders: string[], programs: string[]): Profile {
  const hidden = secrets();
  const system = withUnseen(systemAndToolchains(), programTargets(programs, hidden));
  const mounts: Mount[] = [
    ...system,
    ...named.filter((path) => isAbsolute(path) && !mountAt(system, path)).map(readOnly),
    { kind: "read", path: "/.npmrc", source: npmrc },
    ...folders.map(writable),
  ];
  return { mounts, secrets: hidden, network: true };
}

/** Any of these, with the program that starts commands inside it. */
export function withSpawner(profile: Profile): Profile {
  return { ...profile, mounts: [...[...runtimePaths(), distFile("spawner.cjs")].map(readOnly), ...profile.mounts] };
}
