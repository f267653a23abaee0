// The registries at which an install would log in, by each installer's own settings.

import { join, resolve } from "node:path";
import ini from "ini";
import { homeFolder, xdgFolder } from "../../core/home.js";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { toolchains } from "../toolchains.js";
import { flagValue, type Install } from "./installs.js";
import { filledIn, type Sight } from "./sight.js";

export interface Login {
  host: string;
  /** Whether a setting names the registry. Otherwise only the project's manifests do, as they name the public one. */
  isNamed: boolean;
}

interface YarnRegistry {
  npmRegistryServer?: string;
  npmAuthToken?: string;
  npmAuthIdent?: string;
}

interface YarnSettings extends YarnRegistry {
  enableNetwork?: string;
  enableOfflineMode?: string;
  npmScopes?: Record<string, YarnRegistry | null>;
  npmRegistries?: Record<string, YarnRegistry | null>;
}

const manifests = [
  "package.json",
  "package-lock.json",
  "npm-shrinkwrap.json",
  "pnpm-lock.yaml",
  "yarn.lock",
  "bun.lock",
];
const isOn = (value: unknown): boolean => /^(true|1|yes|on)$/i.test(String(value));
const hasOwnLogin = (url: string): boolean => /\/\/[^/]*[^/:][^/]*@/.test(url);
export const hostOf = (url: string): string => /\/\/(?:[^/]*@)?([^/?\s]*)/.exec(url)?.[1] ?? "";
const named = (url: string): Login => ({ host: hostOf(url), isNamed: true });
/** As npm writes a registry before its login: `//host/path/`. */
const withoutScheme = (url: string): string => url.replace(/^\w+:/, "").replace(/\/*$/, "/");

/** The folders from the outermost to `folder`, so that a later one's settings win. */
const downTo = (folder: string): string[] => ancestorsOf(folder).reverse();

/** The files of this name that an install in the project reads. */
function projectFiles({ folder }: Install, worktree: string, name: string): string[] {
  const folders = downTo(folder).filter((each) => each === folder || isInside(each, worktree));
  return folders.map((each) => join(each, name));
}

/** All that says which packages are wanted. */
function wantedBy(install: Install, sight: Sight, worktree: string): string {
  const files = manifests.flatMap((name) => projectFiles(install, worktree, name));
  return [...install.args, ...files.map(sight.read)].join("\n");
}

function npmSettings(install: Install, { env, read }: Sight, worktree: string): Map<string, string> {
  const { installer, args, folder } = install;
  const given = flagValue(args, "--userconfig") ?? env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG;
  const files = [
    ...(installer === "pnpm" ? [join(xdgFolder("CONFIG"), "pnpm/rc")] : []),
    resolve(folder, given ?? join(homeFolder(), ".npmrc")),
    ...projectFiles(install, worktree, ".npmrc"),
  ];
  const entries = files.flatMap((file) => Object.entries(ini.parse(read(file))));
  if (installer === "yarn") {
    const text = [join(homeFolder(), ".yarnrc"), ...projectFiles(install, worktree, ".yarnrc")].map(read).join("\n");
    for (const [, key = "", url] of text.matchAll(/^"?((?:@\S+:)?registry)"?\s+"?([^"\s]+)/gm))
      entries.push([key, url]);
  }
  for (const [name, value] of Object.entries(env)) {
    if (/^npm_config_/i.test(name)) entries.push([name.slice("npm_config_".length), value ?? ""]);
  }
  for (const [flag = ""] of args.map((arg) => arg.split("="))) {
    if (/^--(@.+:)?registry$/.test(flag)) entries.push([flag.slice(2), flagValue(args, flag)]);
  }
  return new Map(entries.map(([key, value]) => [filledIn(key, env).toLowerCase(), filledIn(String(value), env)]));
}

/** For all that read `.npmrc`. A login with no registry beside it, as `npm login` writes it, names none. */
function npmLogins(install: Install, sight: Sight, worktree: string): Login[] {
  const settings = npmSettings(install, sight, worktree);
  if (isOn(settings.get("offline"))) return [];
  const prefixes: string[] = [];
  const registries: { scope?: string; url: string }[] = [];
  for (const [key, value] of settings) {
    const login = /^(?:(\/\/.+):)?(?:_auth|_authtoken|_password|keyfile|tokenhelper)$/.exec(key);
    const prefix = login && value && (login[1] ?? settings.get("registry"));
    if (prefix) prefixes.push(withoutScheme(prefix.toLowerCase()));
    const registry = /^(?:(@.+):)?registry$/.exec(key);
    if (registry) registries.push({ scope: registry[1], url: value });
  }
  const withLogin = registries.filter(
    ({ url }) => hasOwnLogin(url) || prefixes.some((prefix) => withoutScheme(url.toLowerCase()).startsWith(prefix)),
  );
  if (withLogin.length + prefixes.length === 0) return [];
  const wanted = wantedBy(install, sight, worktree).toLowerCase();
  return [
    ...withLogin.filter(({ scope }) => !scope || wanted.includes(`${scope}/`)).map(({ url }) => named(url)),
    ...prefixes.filter((prefix) => wanted.includes(prefix)).map((url) => ({ host: hostOf(url), isNamed: false })),
  ];
}

async function yarnSettings({ folder }: Install, { env, read }: Sight): Promise<YarnSettings> {
  const { parse } = await import("yaml");
  let settings: YarnSettings = {};
  for (const each of [homeFolder(), ...downTo(folder)]) {
    const text = read(join(each, ".yarnrc.yml"));
    const fillIn = (_: unknown, value: unknown): unknown => (typeof value === "string" ? filledIn(value, env) : value);
    // Yarn reports a fault in the file itself.
    const own: YarnSettings | null = parse(text, fillIn, { logLevel: "silent" });
    const npmScopes = { ...settings.npmScopes };
    for (const [scope, registry] of Object.entries(own?.npmScopes ?? {}))
      npmScopes[scope] = { ...npmScopes[scope], ...registry };
    settings = { ...settings, ...own, npmScopes, npmRegistries: { ...settings.npmRegistries, ...own?.npmRegistries } };
  }
  return {
    ...settings,
    enableNetwork: env.YARN_ENABLE_NETWORK ?? settings.enableNetwork,
    enableOfflineMode: env.YARN_ENABLE_OFFLINE_MODE ?? settings.enableOfflineMode,
    npmRegistryServer: env.YARN_NPM_REGISTRY_SERVER ?? settings.npmRegistryServer,
    npmAuthToken: env.YARN_NPM_AUTH_TOKEN ?? settings.npmAuthToken,
    npmAuthIdent: env.YARN_NPM_AUTH_IDENT ?? settings.npmAuthIdent,
  };
}

/** For Yarn 2 and later. */
async function yarnLogins(install: Install, sight: Sight, worktree: string): Promise<Login[]> {
  const settings = await yarnSettings(install, sight);
  if (!isOn(settings.enableNetwork ?? true) || isOn(settings.enableOfflineMode)) return [];
  const wanted = wantedBy(install, sight, worktree);
  const scopes = Object.entries(settings.npmScopes ?? {}).filter(([scope]) => wanted.includes(`@${scope}/`));
  return [settings, ...scopes.map(([, scope]) => scope)].flatMap((own) => {
    const url = own?.npmRegistryServer ?? settings.npmRegistryServer;
    if (typeof url !== "string") return [];
    const listed = Object.entries(settings.npmRegistries ?? {}).find(
      ([key]) => withoutScheme(key) === withoutScheme(url),
    );
    const hasLogin = [own, listed?.[1] ?? settings].some((each) => each?.npmAuthToken || each?.npmAuthIdent);
    return hasLogin ? [named(url)] : [];
  });
}

/** Yarn 1 reads `.npmrc`, and later ones do not. Where the project does not tell which it has, both count. */
async function loginsOfAnyYarn(install: Install, sight: Sight, worktree: string): Promise<Login[]> {
  const wanted = wantedBy(install, sight, worktree);
  const hasOwnSettings = projectFiles(install, worktree, ".yarnrc.yml").some(sight.read);
  const isModern = hasOwnSettings || /^__metadata:|"packageManager":\s*"yarn@(?!1\.)/m.test(wanted);
  const isClassic = !isModern && /^# yarn lockfile v1|"packageManager":\s*"yarn@1\./m.test(wanted);
  return [
    ...(isClassic ? [] : await yarnLogins(install, sight, worktree)),
    ...(isModern ? [] : npmLogins(install, sight, worktree)),
  ];
}

/** For pip and uv, whose logins are in an index's URL or in `.netrc`. */
function pythonLogins(install: Install, sight: Sight, worktree: string): Login[] {
  const values = pythonSettings(install, sight, worktree);
  if (["no-index", "offline"].some((name) => isOn(values.get(name)?.trim().split(/\s/)[0]))) return [];
  const indexes = [...values].filter(([name]) => /index|^url$|find-links/.test(name));
  const urls = indexes.flatMap(([, value]) => value.match(/https?:\/\/[^\s"',]+/g) ?? []);
  const netrc = sight.read(sight.env.NETRC ?? join(homeFolder(), ".netrc"));
  const machines = Array.from(netrc.matchAll(/\bmachine\s+(\S+)/g), ([, machine]) => machine);
  return urls.filter((url) => hasOwnLogin(url) || machines.includes(hostOf(url).replace(/:\d+$/, ""))).map(named);
}

/** Files, variables and arguments are all read as lines of a key and a value, and the last value of a key wins. */
function pythonSettings(install: Install, { env, read }: Sight, worktree: string): Map<string, string> {
  const { installer, args, folder } = install;
  const tool = toolchains().find(({ commands }) => commands.includes(installer));
  const files = (tool?.settings ?? []).map(({ path }) => path);
  if (installer === "uv") files.push(...projectFiles(install, worktree, "uv.toml"));
  const lines = files.flatMap((file) => read(file).split("\n"));
  for (const [name, value] of Object.entries(env)) {
    if (tool?.variables?.test(name)) lines.push(`${name.replace(/^[A-Z]+_/, "")}=${value}`);
  }
  const requirements = flagValue(args, "-r", "--requirement");
  const options = requirements ? read(resolve(folder, requirements)).match(/^-.*/gm) : undefined;
  for (const flag of ["-i", "--index-url", "--extra-index-url"]) {
    const url = flagValue([...args, ...(options ?? []).flatMap((line) => line.split(/\s+/))], flag);
    if (url) lines.push(`${flag === "-i" ? "index-url" : flag.slice(2)}=${filledIn(url, env)}`);
  }

  const values = new Map<string, string>();
  let key = "";
  for (const line of lines.filter((each) => !/^\s*[#;]/.test(each))) {
    const [, name, value = line] = /^\s*([\w-]+)\s*(?:=|:(?!\/\/))(.*)/.exec(line) ?? [];
    if (name) key = name.toLowerCase().replaceAll("_", "-");
    // A line without a key goes on with the one above, and uv has a `url` for each of its indexes.
    values.set(key, name && key !== "url" ? value : `${values.get(key) ?? ""} ${value}`);
  }
  return values;
}

/** None where the settings keep the install offline. */
export async function loginsOf(install: Install, sight: Sight, worktree: string): Promise<Login[]> {
  if (install.installer === "yarn") return loginsOfAnyYarn(install, sight, worktree);
  if (install.installer === "pip" || install.installer === "uv") return pythonLogins(install, sight, worktree);
  return npmLogins(install, sight, worktree);
}
