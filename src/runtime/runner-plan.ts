// What a script's own process can see.

import { statSync } from "node:fs";
import { basename } from "node:path";
import { homeFolder } from "../core/home.js";
import { isInside } from "../core/paths.js";
import { packageFolders } from "../core/project.js";
import { jobPackages } from "../jobs/scripts/packages.js";
import type { LaunchOptions } from "../sandbox/launcher.js";
import { confine } from "../sandbox/launcher.js";
import { linkedPackages } from "../sandbox/linked-packages.js";
import { runnerProfile } from "../sandbox/profiles.js";
import { runtimeSwitches } from "../sandbox/runtime.js";
import type { Call } from "../sdk/handler.js";
import type { LocalAccess, View } from "../sdk/host.js";

export interface RunnerPlan {
  /** A runner is used again only under the same key. */
  key: string;
  launch(): LaunchOptions;
  view: View;
  /** Where the runner can load installed packages from. */
  packages: string[];
}

/** None of the host's secrets: only what decides how text and time are shown. */
function runnerEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) => /^(PATH|LANG|LC_ALL|TZ|SystemRoot)$/.test(name));
  return { ...(Object.fromEntries(kept) as Record<string, string>), HOME: homeFolder(), ...runtimeSwitches };
}

export async function planRunner(
  services: Pick<Call, "project" | "session" | "access" | "enforcer" | "jobs" | "tools"> & {
    mayBePending?: boolean;
  },
): Promise<RunnerPlan> {
  const { project, session, access, enforcer, jobs, tools } = services;
  const { gate } = access;
  const { directory, worktree } = project;
  const { seesProject, hidesPackages, patternRoot } = access;
  const apart = hidesPackages
    ? []
    : packageFolders(project).filter((folder) => !seesProject || !isInside(folder, worktree));
  // Where the project is not mounted, these too are read only through the gate.
  const linked = seesProject && !hidesPackages ? linkedPackages(project).map(({ path }) => path) : [];
  const folders = seesProject ? [worktree, ...apart, ...linked] : apart;
  const local = (): LocalAccess => ({
    patternRoot,
    readPolicy: gate.policy("read"),
    hidden: project.allRecords,
    heedsCaseThroughout: project.heedsCaseThroughout,
  });

  return {
    // A mount stays with the folder that it was made from, even when another has taken its name.
    key: JSON.stringify([
      seesProject,
      // Bun remembers what it has resolved for as long as its process lives.
      jobPackages(jobs.peek(session))?.stamp,
      ...[directory, ...folders].map((folder) => [folder, statSync(folder).ino]),
    ]),
    launch: () => ({
      confinement: confine(enforcer, () => runnerProfile(project, folders)),
      cwd: directory,
      env: runnerEnvironment(),
    }),
    view: {
      directory,
      worktree,
      tmp: session.tmp,
      sessionID: session.id,
      local: seesProject && access.knowsAllRules ? local() : undefined,
      mayBePending: services.mayBePending,
      tools: tools.names,
      ownFolders: [
        ...apart,
        ...linked.filter((folder) => basename(folder) === "node_modules"),
        ...(enforcer?.hasMounts
          ? ["/usr", "/lib", "/proc", "/dev"].filter((folder) => !isInside(worktree, folder))
          : []),
      ],
    },
    packages: folders,
  };
}
