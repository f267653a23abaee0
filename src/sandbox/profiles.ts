// Every sandbox that is ever made, side by side. A process reaches nothing that its profile does not name.

import { mkdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { lstatOrNothing, realOrNothing } from "../core/files.js";
import { homeFolder } from "../core/home.js";
import type { Target } from "../core/paths.js";
import { isInside } from "../core/paths.js";
import { identityOf } from "../core/pin.js";
import type { Project } from "../core/project.js";
import { outerGitFolders, packageFolders } from "../core/project.js";
import { minimalMounts, secrets, systemMounts, toolchainMounts } from "./machine.js";
import type { Mount, Profile, Secret } from "./mounts.js";
import { mountAt, readOnly, writable } from "./mounts.js";
import { distFile, ripgrepPath, runtimePaths } from "./runtime.js";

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
}

/** The files that stand in for the user's git and npm settings, and those that the settings name. */
export interface SettingsFiles {
  /** Absent where the user has none, or runs are not confined. */
  gitconfig?: string;
  npmrc?: string;
  /** Such as certificates. */
  files: string[];
}

const offline = (mounts: Mount[], hidden: Secret[]): Profile => ({ mounts, secrets: hidden, network: false });
const systemAndToolchains = (): Mount[] => [...systemMounts(), ...toolchainMounts()];

/** For finding out whether bwrap works. */
export const probeProfile = (): Profile => offline(minimalMounts(), []);

/** For asking one of the user's programs its version. */
export const versionProfile = (): Profile => offline(systemAndToolchains(), secrets());

/** ripgrep, and the lists of what git ignores that lie outside the project. */
function searchMounts(project: Project, ignoreFile: string | undefined): Mount[] {
  const git = outerGitFolders(project);
  const lists = git ? [join(git.own, "commondir"), join(git.common, "info", "exclude")] : [];
  const plain = lists.filter((path) => lstatOrNothing(path)?.isFile() && lstatOrNothing(dirname(path))?.isDirectory());
  return [ripgrepPath(), ...plain, ...(ignoreFile ? [ignoreFile] : [])].map(readOnly);
}

/** A script's own process: nothing writable, no network, and of the user's files only `folders`. */
export function runnerProfile(project: Project, folders: string[], ignoreFile: string | undefined): Profile {
  const seesProject = folders.includes(project.worktree);
  const own = [...runtimePaths(), distFile("runner.cjs"), distFile("worker.cjs")];
  const mounts: Mount[] = [
    ...minimalMounts(),
    ...(seesProject ? searchMounts(project, ignoreFile) : [{ kind: "empty", path: project.directory } as const]),
    ...[...own, ...folders].map(readOnly),
  ];
  return offline(mounts, secrets());
}

/** ripgrep, over one target. */
export function searchProfile(project: Project, ignoreFile: string | undefined, { root, identity }: Target): Profile {
  return offline(
    [...minimalMounts(), ...searchMounts(project, ignoreFile), { kind: "read", path: root, identity }],
    [],
  );
}

const certificateVariables =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT|CARGO_HTTP_CAINFO|npm_config_cafile)$/i;

/** What every command sees, all of it read-only. */
function readableMounts({ project, settings, allowRead, allowWrite }: Surroundings): Mount[] {
  const certificates = Object.entries(process.env).flatMap(([name, path]) =>
    certificateVariables.test(name) && path && isAbsolute(path) ? path : [],
  );
  const own = [settings.gitconfig, settings.npmrc, outerGitFolders(project)?.common].filter(
    (path) => path !== undefined,
  );
  const system = systemAndToolchains();
  const extra = [...certificates, ...settings.files, ...own, ripgrepPath(), ...packageFolders(project)];
  const isNeeded = (path: string): boolean =>
    ![project.worktree, ...allowWrite, ...system.map((mount) => mount.path)].some((folder) => isInside(path, folder));
  return [
    // A toolchain inside the project is the project's, and stays as writable as that is.
    ...system.filter(({ path }) => ![project.worktree, ...allowWrite].some((folder) => isInside(path, folder))),
    ...extra.filter(isNeeded).map(readOnly),
    ...[...allowRead, ...allowWrite].filter((path) => !isInside(path, project.worktree)).map(readOnly),
    readOnly(project.worktree),
  ];
}

/** A git that only reads. A repository's config can name programs, so it is confined like one. */
export const gitQueryProfile = (surroundings: Surroundings): Profile =>
  offline(readableMounts(surroundings), secrets());

/** `git config` starts no other program, so it may see the home folder, where included files can be anywhere. */
export function gitConfigProfile(project: Project, file: string): Profile {
  const { worktree } = project;
  const places = [homeFolder(), worktree, outerGitFolders(project)?.common ?? worktree, file];
  return offline([...systemAndToolchains(), ...places.map(readOnly)], []);
}

/** A git that reads the objects that are kept for undo. They came from the project, and are trusted no more than it is. */
export const gitObjectsProfile = (repository: string): Profile =>
  offline([...systemAndToolchains(), readOnly(repository)], secrets());

/** Where toolchains keep downloads under the home folder. Commands get folders of ours there, never the user's. */
const cacheFolders = [
  ".cache",
  ".npm",
  ".cargo",
  "go/pkg",
  ".m2/repository",
  ".gradle",
  ".bun/install",
  ".local/share/pnpm/store",
  ".yarn/berry",
];

/** An empty, read-only home with our caches in it, unless the real one is already in sight. */
function homeMounts(visible: Mount[], caches: string): Mount[] {
  const home = homeFolder();
  for (const name of [".cache", ".npm"]) mkdirSync(join(caches, name), { recursive: true });
  if (home === "/" || visible.some(({ path }) => isInside(home, path))) return [];
  const mounts = cacheFolders.flatMap((name): Mount[] => {
    const [path, source] = [join(home, name), join(caches, name)];
    mkdirSync(source, { recursive: true });
    // A command can put a link in the place of one of these, and a mount would follow it.
    const isFree = realOrNothing(source) === source && !visible.some((mount) => isInside(path, mount.path));
    return isFree ? [{ kind: "write", path, source }] : [];
  });
  return [{ kind: "empty", path: home }, ...mounts];
}

export interface CommandFolders {
  tmp: string;
  caches: string;
  /** The parts of the project that the rules let the agent edit. */
  editable: string[];
}

/** The project's commands, managed scripts and services. */
export function commandProfile(surroundings: Surroundings, { tmp, caches, editable }: CommandFolders): Profile {
  const { project, allowWrite, network } = surroundings;
  const { worktree } = project;
  const inProject = editable.filter((folder) => isInside(folder, worktree) && realOrNothing(folder) === folder);
  const git = inProject.includes(worktree) ? outerGitFolders(project)?.common : undefined;
  const beyond = allowWrite.filter((path) => !isInside(path, worktree));
  const changeable = [caches, tmp, ...beyond, ...(git ? [git] : []), ...inProject];
  const visible = [...readableMounts(surroundings), ...changeable.map(writable)];
  const mounts: Mount[] = [{ kind: "write", path: "/tmp", source: tmp }, ...homeMounts(visible, caches), ...visible];
  return { mounts, secrets: secrets(), network };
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
export function npmProfile(npmrc: string, named: string[], folders: string[]): Profile {
  const system = systemAndToolchains();
  const mounts: Mount[] = [
    ...system,
    ...named.filter((path) => isAbsolute(path) && !mountAt(system, path)).map(readOnly),
    { kind: "read", path: "/.npmrc", source: npmrc },
    ...folders.map(writable),
  ];
  return { mounts, secrets: secrets(), network: true };
}

/** Any of these, with the program that starts commands inside it. */
export function withSpawner(profile: Profile): Profile {
  return { ...profile, mounts: [...[...runtimePaths(), distFile("spawner.cjs")].map(readOnly), ...profile.mounts] };
}
