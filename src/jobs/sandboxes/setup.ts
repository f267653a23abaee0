// What the commands of a named sandbox can see.
import { delimiter, isAbsolute, join } from "node:path";
import type { LaunchOptions } from "../../sandbox/launch.js";
import { secrets, systemMounts, toolchainMounts } from "../../sandbox/machine.js";
import { identityOf } from "../../sandbox/pin.js";
import { isWithin, type Mount, mountAt } from "../../sandbox/profile.js";
import { ripgrepPath } from "../../sandbox/runtime.js";
import { type Home, jobsFolder } from "../job.js";
import { type NamedSandbox, writableFolders } from "./store.js";

export interface Sight {
  bwrap: string;
  /** Without it, /workspace is empty. */
  seesProject: boolean;
  network: boolean;
}

const toolsFolder = "/.code-mode";

export function sandboxSetup(
  home: Home,
  box: NamedSandbox,
  { bwrap, seesProject, network }: Sight,
): Omit<LaunchOptions, "cwd"> {
  const system = [...systemMounts(), ...toolchainMounts()].filter(({ path }) => !isWithin(path, home.worktree));
  const own = writableFolders.map((name): Mount => {
    const source = join(box.folder, name);
    return { kind: "write", path: `/${name}`, source, identity: identityOf(source) };
  });
  const mounts: Mount[] = [
    ...system,
    { kind: "read", path: `${toolsFolder}/rg`, source: ripgrepPath() },
    seesProject ? { kind: "read", path: "/workspace", source: home.worktree } : { kind: "empty", path: "/workspace" },
    ...own,
  ];
  const entries = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && mountAt(system, entry));
  const PATH = [...new Set([...entries, "/usr/local/bin", "/usr/bin", "/bin", toolsFolder])].join(delimiter);
  // Other sandboxes are hidden, and so is the project at its own path, which may lie in a system folder such as /usr/src.
  const hidden = secrets([jobsFolder(home), home.worktree]);
  return {
    confinement: { bwrap, profile: { mounts, secrets: hidden, network: network && box.network } },
    env: { PATH, HOME: "/home", TMPDIR: "/tmp", LANG: "C.UTF-8", PAGER: "cat", GIT_PAGER: "cat", GIT_EDITOR: "true" },
  };
}
