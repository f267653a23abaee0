// What commands can see and change, and the environment that they get.
import { mkdirSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { LaunchOptions } from "../../sandbox/launch.js";
import { homeFolder, realOrNothing, secrets, systemMounts, toolchainMounts } from "../../sandbox/machine.js";
import { isWithin, type Mount, readOnly, writable } from "../../sandbox/profile.js";
import { ripgrepPath, runtimeSwitches } from "../../sandbox/runtime.js";
import { ancestorsOf, outerGitFolders, type Project } from "../project.js";
import type { Scope } from "../scope.js";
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
const certificateVariables =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT|CARGO_HTTP_CAINFO|npm_config_cafile)$/i;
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

/** The real `node_modules` folders that Node would look in from the project. A link by that name could lead anywhere. */
export function packageFolders({ directory }: Project): string[] {
  return ancestorsOf(directory)
    .map((folder) => realOrNothing(join(folder, "node_modules")))
    .filter((path): path is string => path?.endsWith("/node_modules") === true);
}

/** What every command sees, all of it read-only. */
export function readableMounts({ site }: Scope, settings: UserSettings): Mount[] {
  const { project, allowRead, allowWrite } = site;
  const certificates = Object.entries(process.env).flatMap(([name, path]) =>
    certificateVariables.test(name) && path && isAbsolute(path) ? path : [],
  );
  const own = [settings.gitconfig, settings.npmrc, outerGitFolders(project)?.common].filter(
    (path) => path !== undefined,
  );
  const system = [...systemMounts(), ...toolchainMounts()];
  const extra = [...certificates, ...settings.files, ...own, ripgrepPath(), ...packageFolders(project)];
  const isNeeded = (path: string): boolean =>
    ![project.worktree, ...allowWrite, ...system.map((mount) => mount.path)].some((folder) => isWithin(path, folder));
  return [
    // A toolchain inside the project is the project's, and stays as writable as that is.
    ...system.filter(({ path }) => ![project.worktree, ...allowWrite].some((folder) => isWithin(path, folder))),
    ...extra.filter(isNeeded).map(readOnly),
    ...[...allowRead, ...allowWrite].filter((path) => !isWithin(path, project.worktree)).map(readOnly),
    readOnly(project.worktree),
  ];
}

function writableMounts({ site, access, session }: Scope, caches: string): Mount[] {
  const { project, allowWrite } = site;
  const { worktree } = project;
  const folders = access
    .writableFolders()
    .filter((folder) => isWithin(folder, worktree) && realOrNothing(folder) === folder);
  const git = folders.includes(worktree) ? outerGitFolders(project)?.common : undefined;
  return [
    ...[
      caches,
      session.tmp,
      ...allowWrite.filter((path) => !isWithin(path, worktree)),
      ...(git ? [git] : []),
      ...folders,
    ].map(writable),
  ];
}

/** An empty, read-only home with our caches in it, unless the real one is already in sight. */
function homeMounts(visible: Mount[], caches: string): Mount[] {
  const home = homeFolder();
  for (const name of [".cache", ".npm"]) mkdirSync(join(caches, name), { recursive: true });
  if (home === "/" || visible.some(({ path }) => isWithin(home, path))) return [];
  const mounts = cacheFolders.flatMap((name): Mount[] => {
    const [path, source] = [join(home, name), join(caches, name)];
    mkdirSync(source, { recursive: true });
    // A command can put a link in the place of one of these, and a mount would follow it.
    const isFree = realOrNothing(source) === source && !visible.some((mount) => isWithin(path, mount.path));
    return isFree ? [{ kind: "write", path, source }] : [];
  });
  return [{ kind: "empty", path: home }, ...mounts];
}

/** How to start a command for this scope. Where the agent may not edit, the project is read-only. */
export async function commandSetup(scope: Scope): Promise<CommandSetup> {
  const { bwrap, site, session } = scope;
  if (!bwrap) return { env: userEnvironment(session.tmp) };
  const settings = await site.userSettings.get(bwrap);
  const caches = join(site.project.caches, "packages");
  const visible = [...readableMounts(scope, settings), ...writableMounts(scope, caches)];
  const mounts: Mount[] = [
    { kind: "write", path: "/tmp", source: session.tmp },
    ...homeMounts(visible, caches),
    ...visible,
  ];
  return {
    confinement: { bwrap, profile: { mounts, secrets: secrets(), network: site.network } },
    env: confinedEnvironment(session.tmp, caches, settings),
  };
}
