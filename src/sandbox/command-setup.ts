// The environment that commands get.

import { delimiter, dirname, join } from "node:path";
import { homeFolder } from "../core/home.js";
import type { LaunchOptions } from "./launcher.js";
import type { Surroundings } from "./profiles.js";
import { commandProfile } from "./profiles.js";
import { ripgrepPath, runtimeSwitches } from "./runtime.js";
import { npmSecret, type UserSettings, withoutLogin } from "./user-settings.js";

export type CommandSetup = Omit<LaunchOptions, "cwd">;

/** Nothing may wait for a person at a terminal. */
const unattended = {
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_PAGER: "cat",
  PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
};
const tokenVariables = ["NPM_TOKEN", "NODE_AUTH_TOKEN", "NPM_AUTH_TOKEN", "YARN_NPM_AUTH_TOKEN"];

function userEnvironment(tmp: string): Record<string, string> {
  const entries = Object.entries(process.env).filter(([name]) => !(name in runtimeSwitches));
  const PATH = [process.env.PATH, dirname(ripgrepPath())].filter(Boolean).join(delimiter);
  return {
    ...(Object.fromEntries(entries) as Record<string, string>),
    ...unattended,
    PATH,
    TMPDIR: tmp,
    TMP: tmp,
    TEMP: tmp,
  };
}

function confinedEnvironment(tmp: string, caches: string, settings: UserSettings): Record<string, string> {
  const env = userEnvironment(tmp);
  for (const [name, value] of Object.entries(env)) {
    const isNpm = /^npm_config_/i.test(name);
    const isReplaced = isNpm && /_(cache|userconfig)$/i.test(name);
    if (isReplaced || (isNpm && npmSecret.test(name)) || [...tokenVariables, ...settings.tokenVariables].includes(name))
      delete env[name];
    else if (isNpm && /registry$/i.test(name)) env[name] = withoutLogin(value);
  }
  return {
    ...env,
    HOME: homeFolder(),
    XDG_CACHE_HOME: join(caches, ".cache"),
    npm_config_cache: join(caches, ".npm"),
    GIT_CONFIG_GLOBAL: settings.gitconfig ?? "/dev/null",
    ...(settings.npmrc && { npm_config_userconfig: settings.npmrc }),
  };
}

/** How to start a command in the project. `editable` are the folders that it may change there. */
export function commandSetup(
  bwrap: string | undefined,
  surroundings: Surroundings & { settings: UserSettings },
  tmp: string,
  editable: string[],
): CommandSetup {
  if (!bwrap) return { env: userEnvironment(tmp) };
  const caches = join(surroundings.project.caches, "packages");
  return {
    confinement: { bwrap, profile: commandProfile(surroundings, { tmp, caches, editable }) },
    env: confinedEnvironment(tmp, caches, surroundings.settings),
  };
}
