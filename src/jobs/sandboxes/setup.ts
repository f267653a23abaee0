// What the commands of a named sandbox can see.

import { delimiter, isAbsolute, join } from "node:path";
import { jobsFolder } from "../../core/project.js";
import type { CommandSetup } from "../../sandbox/command-setup.js";
import type { Enforcer } from "../../sandbox/enforcer.js";
import { mountAt } from "../../sandbox/mounts.js";
import { namedSandboxProfile, namedSandboxTools } from "../../sandbox/profiles.js";
import type { JobsProject } from "../job.js";
import { type NamedSandbox, writableFolders } from "./store.js";

export interface SandboxPermissions {
  enforcer: Enforcer;
  /** Without it, /workspace is empty. */
  seesProject: boolean;
  network: boolean;
}

export function sandboxSetup(
  home: JobsProject,
  box: NamedSandbox,
  { enforcer, seesProject, network }: SandboxPermissions,
): CommandSetup {
  const own = writableFolders.map((name) => join(box.folder, name));
  const folders = { worktree: home.worktree, own, jobs: jobsFolder(home) };
  const profile = namedSandboxProfile(folders, seesProject, network && box.network);
  const isSystem = (entry: string): boolean => {
    const mount = isAbsolute(entry) ? mountAt(profile.mounts, entry) : undefined;
    return mount?.kind === "link" || (mount?.kind === "read" && mount.path !== "/workspace");
  };
  const entries = (process.env.PATH ?? "").split(delimiter).filter(isSystem);
  const PATH = [...new Set([...entries, "/usr/local/bin", "/usr/bin", "/bin", namedSandboxTools])].join(delimiter);
  return {
    confinement: { enforcer, profile },
    env: { PATH, HOME: "/home", TMPDIR: "/tmp", LANG: "C.UTF-8", PAGER: "cat", GIT_PAGER: "cat", GIT_EDITOR: "true" },
  };
}
