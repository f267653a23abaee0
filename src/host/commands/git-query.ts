import type { LaunchOptions } from "../../sandbox/launch.js";
import { findProgram, homeFolder, secrets } from "../../sandbox/machine.js";
import { CodeModeError } from "../../sdk/errors.js";
import type { Scope } from "../scope.js";
import { readableMounts } from "./setup.js";

const plainOutput = ["core.fsmonitor=false", "core.quotePath=false", "color.ui=false", "log.showSignature=false"];

export function gitProgram(): string {
  const git = findProgram("git");
  if (git) return git;
  throw new CodeModeError("UNSUPPORTED", "git is not on PATH.", "Install git.");
}

/** How to start a git that only reads. A repository's config can name programs, so it is confined, with no network. */
export async function gitQuery(scope: Scope, cwd: string): Promise<LaunchOptions & { argv: string[] }> {
  const { bwrap, site } = scope;
  const argv = [
    gitProgram(),
    "--no-pager",
    "--no-optional-locks",
    ...plainOutput.flatMap((setting) => ["-c", setting]),
  ];
  const passed = Object.entries(process.env).filter(([name]) =>
    /^(PATH|XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|SystemRoot)$/.test(name),
  );
  const env: Record<string, string> = {
    ...(Object.fromEntries(passed) as Record<string, string>),
    HOME: homeFolder(),
    LC_ALL: "C",
  };
  if (!bwrap) return { argv, cwd, env };
  const settings = await site.userSettings.get(bwrap);
  const profile = { mounts: readableMounts(scope, settings), secrets: secrets(), network: false };
  return {
    argv,
    cwd,
    env: { ...env, GIT_CONFIG_GLOBAL: settings.gitconfig ?? "/dev/null" },
    confinement: { bwrap, profile },
  };
}
