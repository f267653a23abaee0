// The environment that commands get.

import { existsSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { homeFolder } from "../core/home.js";
import type { Project } from "../core/project.js";
import { inheritedEnvironment } from "../core/secrets.js";
import type { CacheView, PrivateCache } from "./caches.js";
import type { Enforcer } from "./enforcer.js";
import type { LaunchOptions } from "./launcher.js";
import { type LinkedHome, withLinkedHome } from "./path-rules/linked-home.js";
import { openTmp, withOpenFolders } from "./path-rules/surroundings.js";
import { withRealCargoHome, withYarnCopies } from "./path-rules/tools.js";
import type { Surroundings } from "./profiles.js";
import { commandProfile } from "./profiles.js";
import { ripgrepPath, runtimeSwitches } from "./runtime.js";
import type { Caveat } from "./settings/tools.js";
import { shortPathTo } from "./short-tmp.js";
import { npmrcPath, toolchains } from "./toolchains.js";
import type { UserSettings } from "./user-settings.js";

export type CommandSetup = Omit<LaunchOptions, "cwd"> & {
  caveats?: Caveat[];
  withheld?: string[];
  realPlaces?: LinkedHome["realPlaces"];
  /** What to say where the output of a failed command matches. */
  faults?: [RegExp, string][];
};

/** Whether a variable holds the login of a configured database. */
export type SecretTest = (name: string, value: string) => boolean;

/** Nothing may wait for a person at a terminal. */
const unattended = {
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_PAGER: "cat",
  PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
};

function userEnvironment(tmp: string, { withheldVariables = [] }: Project): Record<string, string> {
  const entries = Object.entries(inheritedEnvironment()).filter(
    ([name]) => !(name in runtimeSwitches) && !withheldVariables.includes(name),
  );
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

function confinedEnvironment(
  caches: PrivateCache[],
  settings: UserSettings,
  project: Project,
  tmp: string,
): Record<string, string> {
  const env = userEnvironment(tmp, project);
  for (const [name, value] of settings.variables) {
    if (value === undefined) delete env[name];
    else if (name in env) env[name] = value;
  }
  for (const { variable, source, isMoved } of caches) if (variable && isMoved) env[variable] = source;
  return {
    ...env,
    HOME: homeFolder(),
    GIT_CONFIG_GLOBAL: settings.gitconfig ?? "/dev/null",
    ...(existsSync(npmrcPath()) && { npm_config_userconfig: npmrcPath() }),
  };
}

/** Without mounts, no copy can take the place of a file that a tool looks for in /etc. */
function refusedSettings({ copies }: UserSettings): Caveat[] {
  const refused = copies.filter(({ path, hasLogin }) => hasLogin && path.startsWith("/etc/"));
  return refused.map(({ path }) => ({
    commands: toolchains().find(({ settings }) => settings?.some((file) => file.path === path))?.commands ?? [],
    note: `Commands do not get the settings in ${path}, such as a mirror, because it holds a login. The user can add it to the option sandbox.allowRead.`,
  }));
}

function caveatsOf({ settings, repository, hasMounts }: Surroundings & { settings: UserSettings }): Caveat[] {
  const unseen = repository.unseen.map(({ path }) => ({
    commands: ["git"],
    note: `The repository uses ${path}, which is outside the commands' sandbox. The user can add it to the option sandbox.allowRead.`,
  }));
  return [...settings.caveats, ...unseen, ...(hasMounts ? [] : refusedSettings(settings))];
}

/** An unconfined command keeps its variables, since it could read the host's anyway. */
export function withholding(setup: CommandSetup, isSecret: SecretTest): CommandSetup {
  if (!setup.confinement) return setup;
  const variables = Object.entries(setup.env);
  const withheld = variables.filter(([name, value]) => isSecret(name, value)).map(([name]) => name);
  return { ...setup, withheld, env: Object.fromEntries(variables.filter(([name]) => !withheld.includes(name))) };
}

export const unconfinedSetup = (tmp: string, project: Project): CommandSetup => ({
  env: userEnvironment(shortPathTo(tmp), project),
});

/** How to start a command in the project. `editable` are the folders that it may change there. */
export function commandSetup(
  enforcer: Enforcer | undefined,
  surroundings: Surroundings & { settings: UserSettings },
  tmp: string,
  editable: string[],
  { caches, layers, variables, homes }: CacheView = { caches: [] },
): CommandSetup {
  const { project, settings } = surroundings;
  if (!enforcer) return { env: { ...unconfinedSetup(tmp, project).env, ...variables } };
  const profile = commandProfile(surroundings, { tmp, caches, editable });
  const tmpInside = enforcer.hasMounts ? "/tmp" : shortPathTo(tmp);
  let shown: LinkedHome = {
    profile,
    env: { ...confinedEnvironment(caches, settings, project, tmpInside), ...variables },
  };
  if (enforcer.onlyGrants) shown.profile = withOpenFolders(profile, [...openTmp(), ...editable], settings.copies);
  if (homes) {
    shown = withLinkedHome(shown, project, { homes, copies: settings.folder });
    shown = withRealCargoHome(shown, project, settings);
    shown = withYarnCopies(shown, project, settings);
  }
  const confinement = { enforcer, profile: shown.profile, layers };
  return { confinement, env: shown.env, realPlaces: shown.realPlaces, caveats: caveatsOf(surroundings) };
}
