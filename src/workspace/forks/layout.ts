// A fork's layout: from a path as a script gives it to the fork's own file, and how a process gets to see those.

import type { Target } from "../../core/paths.js";
import { isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { spelled } from "../../core/spelling.js";
import type { Access } from "../../policy/access.js";
import type { CommandSetup } from "../../sandbox/command-setup.js";
import type { CommandPlace, Commands } from "../../sandbox/commands.js";
import type { Confinement } from "../../sandbox/launcher.js";
import { writable } from "../../sandbox/mounts.js";
import type { SandboxPlan } from "../../sandbox/plan.js";
import type { Layout } from "../layout.js";
import { absolutePath, refuseRecords, resolveLinks } from "../links.js";
import { scratchMapping } from "../project-layout.js";
import type { OpenFork } from "./forks.js";
import { addressInUse, ownLoopbackHint } from "./ports.js";
import { textIntoCopy } from "./redirect.js";
import { mirrored, onHost, tmpOf, unmirrored } from "./tree.js";

export interface ForkSetting {
  project: Project;
  sandbox: SandboxPlan;
  access: Access;
  commands: Commands;
  /** The session's own, which its path reaches from a fork too. */
  sessionTmp: string;
}

/** What an overlay does otherwise than the project's own file system. */
const overlayFaults: [RegExp, string][] = [
  [
    /cross-device link|EXDEV/i,
    "In a fork only `mv` and fs.move can rename a folder that was there before. Run `mv FOLDER x && mv x FOLDER` first, and then any program can, `git mv` too.",
  ],
  [
    /value too large for defined data type|EOVERFLOW/i,
    "A fork cannot change a file or folder that has another owner or group. The user can chown it in the project.",
  ],
];
const portFault: [RegExp, string] = [addressInUse, `A fork shares the machine's ports. ${ownLoopbackHint}`];
const offlineFault: [RegExp, string] = [
  /could not resolve|ENOTFOUND|EAI_AGAIN|name resolution|network is unreachable|ECONNREFUSED|connect/i,
  "This fork's commands have no network, only a loopback of their own.",
];

/** The path under which the fork's processes, and a script in it, know the project's `path`. */
export const pathInFork = ({ tree, hasMounts }: OpenFork, path: string): string =>
  hasMounts ? path : mirrored(tree, path);

export function forkLayout(fork: OpenFork, setting: ForkSetting): Layout {
  const { project, sandbox, access, commands, sessionTmp } = setting;
  const { tree, overlay, hasMounts } = fork;
  const { directory, worktree } = project;
  const tmp = tmpOf(tree);
  const inScratch = scratchMapping({ project, sandbox, tmp, hasMounts }, [sessionTmp]);

  function toHost(given: string): string {
    // An unconfined command makes absolute links with the copy's own path.
    const path = unmirrored(tree, given);
    return isInside(path, worktree) ? onHost(tree, path) : inScratch(given);
  }

  /** The project's path, with the names below its root as the fork's own files have them. */
  function spelledInFork(given: string): string {
    const own = unmirrored(tree, given);
    const path = isInside(own, worktree) ? own : unmirrored(tree, spelled(own));
    return isInside(path, worktree) ? unmirrored(tree, spelled(onHost(tree, path))) : path;
  }

  function locate(given: string, follow: boolean): Target {
    const named = spelledInFork(absolutePath(given, directory));
    const inner = spelledInFork(resolveLinks(named, follow, toHost));
    const real = toHost(inner);
    const alias = isInside(named, worktree) ? named : undefined;
    if (isInside(inner, worktree)) return { given, real, named: alias, zone: "project", root: toHost(worktree) };
    const scratch = [tmp, sessionTmp].find((folder) => isInside(real, folder));
    if (scratch) return { given, real, zone: "scratch", root: scratch };
    refuseRecords(project, real);
    return { given, real, named: named === real ? alias : named, zone: "outside", root: real };
  }

  function innerPath(real: string): string {
    const path = unmirrored(tree, real);
    return isInside(path, worktree) ? pathInFork(fork, path) : real;
  }

  /** `folders` are mount points inside the project that are the fork's too. */
  function withForkMounted(confinement: Confinement | undefined, folders: string[] = []): Confinement | undefined {
    const sources = new Map([worktree, ...tree.roots, ...folders].map((path) => [path, mirrored(tree, path)]));
    return confinement && { ...confinement, fork: { entry: overlay?.entry ?? [], sources } };
  }

  async function setup(): Promise<CommandSetup> {
    const allowed = access.runsAnyCommand ? [worktree] : access.writableFolders();
    // bwrap follows a link in a mount's source.
    const editable = allowed.filter((folder) => locate(folder, true).real === onHost(tree, folder));
    const { confinement, ...rest } = await sandbox.forCommands(tmp, editable, { folder: tree.folder, overlay });
    const faults = [...(overlay ? overlayFaults : []), fork.network ? portFault : offlineFault];
    const env = hasMounts ? rest.env : environmentInCopy(rest.env);
    if (!confinement) return { ...rest, env, faults };
    const mounts = [...confinement.profile.mounts, writable(sessionTmp)];
    const profile = { ...confinement.profile, mounts, network: fork.network };
    return { ...rest, env, confinement: withForkMounted({ ...confinement, profile }, editable), faults };
  }

  /** PATH and VIRTUAL_ENV name the project's own environment, where that has been activated. */
  function environmentInCopy(env: Record<string, string>): Record<string, string> {
    return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, textIntoCopy(tree, value)]));
  }

  const watchPorts: CommandPlace["around"] = (command, run) =>
    fork.ports.watch(fork.id, () => commands.pidsIn(tree.folder), command, run);

  return {
    locate: (given, _intent, follow) => locate(given, follow),
    commandPlace: (cwd) => ({
      key: tree.folder,
      setup,
      around: fork.network ? watchPorts : undefined,
      cwd: innerPath(cwd?.real ?? directory),
      worktree: pathInFork(fork, worktree),
    }),
    innerPath,
    forHelper: (launch) => ({
      ...launch,
      confinement: withForkMounted(launch.confinement),
      cwd: innerPath(launch.cwd),
    }),
  };
}
