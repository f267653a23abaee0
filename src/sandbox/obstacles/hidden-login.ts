// An install that needs a login which the sandbox hides. `npm ci` empties node_modules before it finds that out.

import { homeFolder } from "../../core/home.js";
import type { Enforcer } from "../enforcer.js";
import { runProgram } from "../launcher.js";
import { findProgram } from "../machine.js";
import { versionProfile } from "../profiles.js";
import type { Install } from "./installs.js";
import { hostOf, loginsOf } from "./registries.js";
import type { Obstacle, Sights } from "./sight.js";

let publicHost: string | undefined;

/** The registry that npm uses with no settings at all. Settings and lockfiles often name it too. */
async function findPublicHost(enforcer: Enforcer, signal: AbortSignal): Promise<string | undefined> {
  const npm = findProgram("npm");
  if (publicHost || !npm) return publicHost;
  const withoutSettings = ["--userconfig=/dev/null/user", "--globalconfig=/dev/null/global"];
  const { stdout } = await runProgram([npm, "config", "get", "registry", ...withoutSettings], {
    confinement: { enforcer, profile: versionProfile(npm) },
    cwd: "/",
    env: { PATH: process.env.PATH ?? "", HOME: homeFolder() },
    maxBytes: 8_192,
    timeLimit: 20_000,
    signal,
  });
  publicHost = hostOf(stdout.toString()) || undefined;
  return publicHost;
}

export async function hiddenLogin(
  install: Install,
  { inside, outside, worktree }: Sights,
  enforcer: Enforcer,
  signal: AbortSignal,
): Promise<Obstacle | undefined> {
  const needed = await loginsOf(install, outside, worktree);
  if (needed.length === 0) return undefined;
  const shown = await loginsOf(install, inside, worktree);
  const hidden = needed.filter((login) => !shown.some(({ host }) => host === login.host));
  if (hidden.length === 0) return undefined;
  const isPython = install.installer === "pip" || install.installer === "uv";
  const open = isPython ? undefined : await findPublicHost(enforcer, signal);
  const login = hidden.find(({ host, isNamed }) => (open ? host !== open : isNamed));
  if (!login) return undefined;
  return {
    cause: `${install.installer} uses the registry ${login.host}, whose login the sandbox hides.`,
    remedy: "add the file that holds the login to the option sandbox.allowRead",
    alternative: "An offline install needs no login.",
  };
}
