import { mkdirSync } from "node:fs";
import { CodeModeError } from "../core/errors.js";
import { homeFolder } from "../core/home.js";
import type { Enforcer } from "./enforcer.js";
import type { LaunchOptions } from "./launcher.js";
import { findProgram } from "./machine.js";
import type { Surroundings } from "./profiles.js";
import { gitQueryProfile, lfsScratch } from "./profiles.js";
import { gitSettingsVariables } from "./settings/git.js";

export type GitQuery = Omit<LaunchOptions, "cwd"> & {
  argv: string[];
  /** A folder of the repository's objects that is out of sight. Git would answer as if they did not exist. */
  unseenObjects?: string;
  /** The same for its own list of ignore rules. */
  unseenRules?: string;
};

const plainOutput = ["core.fsmonitor=false", "core.quotePath=false", "color.ui=false", "log.showSignature=false"];

export function gitProgram(): string {
  const git = findProgram("git");
  if (git) return git;
  throw new CodeModeError("UNSUPPORTED", "git is not on PATH.", "Install git.");
}

/** How to start a git that only reads. It lacks only the folder to start in. */
export function gitQuery(enforcer: Enforcer | undefined, surroundings: Surroundings): GitQuery {
  const argv = [
    gitProgram(),
    "--no-pager",
    "--no-optional-locks",
    ...plainOutput.flatMap((setting) => ["-c", setting]),
  ];
  const passed = Object.entries(process.env).filter(([name]) =>
    /^(PATH|XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|SUDO_UID|SystemRoot)$/.test(name),
  );
  const env: Record<string, string> = {
    ...(Object.fromEntries(passed) as Record<string, string>),
    ...gitSettingsVariables(),
    HOME: homeFolder(),
    LC_ALL: "C",
  };
  if (!enforcer) return { argv, env };
  if (!enforcer.hasMounts) mkdirSync(lfsScratch(surroundings), { recursive: true });
  return {
    argv: [...argv, "-c", `lfs.storage=${lfsScratch(surroundings)}`],
    unseenObjects: surroundings.repository.unseen.find(({ kind }) => kind === "objects")?.path,
    unseenRules: surroundings.repository.unseen.find(({ kind }) => kind === "rules")?.path,
    env: { ...env, GIT_CONFIG_GLOBAL: surroundings.settings.gitconfig ?? "/dev/null" },
    confinement: { enforcer, profile: gitQueryProfile(surroundings) },
  };
}
