// All that is known of each toolchain, in one table.

import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { homeFolder, xdgFolder } from "../core/home.js";

export type SettingsFormat = "npmrc" | "lines" | "pip" | "toml" | "yaml" | "xml" | "code";

export interface SettingsFile {
  path: string;
  format: SettingsFormat;
  /** Keys that the user makes up, so that a login may have any name. */
  freeKeys?: RegExp;
  /** Where its relative paths start, if not in a command's own folder. */
  base?: string;
  /** Lines that go before the user's own, even where the user has no such file. */
  defaults?: string;
}

export interface Cache {
  path: string;
  /** Moves it, for when the user's own is in sight and so cannot be stood in for. */
  variable?: string;
  /**
   * `packages`: downloads and no login, so commands read the user's own.
   * `installs`: the same, but a file may be replaced by another of the same name.
   * `builds`: is judged by its files' times, so a fork must never see the project's.
   */
  holds?: "packages" | "installs" | "builds";
  /** The program that writes its path into projects. Where it is installed, it must get the cache at that very path. */
  recordedBy?: string;
}

/** A setting that moves a cache. */
export interface CacheKey {
  keys: RegExp;
  holds: Cache["holds"];
  /** The folder inside it that holds this, if not all of it does. */
  folder?: string;
}

export interface Toolchain {
  /** The programs that read these settings. */
  commands: string[];
  /** Commands get writable folders of ours at these paths, and can never change the user's. */
  caches?: Cache[];
  /** Shown read-only, beside what is on PATH. */
  programs?: string[];
  /** Folders inside a cache that are shown read-only: those of `folder` with a matching name. */
  downloads?: { folder: string; names: RegExp }[];
  /** Shown as copies without their logins. */
  settings?: SettingsFile[];
  /** Never shown. */
  secrets?: string[];
  /** The variables that are its settings, and that lose their logins too. */
  variables?: RegExp;
  /** Keys and variables that hold a login, where the usual words do not tell. */
  loginKeys?: RegExp;
  /** Keys and variables that name something to read, as a `file:` URL always does. */
  fileKeys?: RegExp;
  /** Keys and variables that move a cache. */
  cacheKeys?: RegExp;
  /** What the caches hold that some of those move. */
  cacheContents?: CacheKey[];
}

export const npmrcPath = (): string =>
  resolve(process.env.npm_config_userconfig ?? process.env.NPM_CONFIG_USERCONFIG ?? join(homeFolder(), ".npmrc"));

/** The path that a variable gives, or the first of a list. */
function pathFrom(variable: string, otherwise: string): string {
  const [first = ""] = (process.env[variable] ?? "").split(delimiter);
  return isAbsolute(first) ? resolve(first) : otherwise;
}

const yarnFolders = (): string[] => [join(homeFolder(), ".yarn/berry"), join(xdgFolder("DATA"), "yarn/berry")];

export const cargoHome = (): string => pathFrom("CARGO_HOME", join(homeFolder(), ".cargo"));

/** The variables by which the tools below find their settings and caches. */
export const placeVariables: string[] = [
  ...["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"],
  ...["npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "BUN_INSTALL", "GOENV", "CARGO_HOME", "GRADLE_USER_HOME"],
  ...["PIP_CONFIG_FILE", "UV_CONFIG_FILE"],
];

/** Java takes the home folder from the system's list of users, and not from HOME. */
export function javaVariables({
  HOME = "",
  MAVEN_OPTS = "",
  GRADLE_USER_HOME,
}: Record<string, string>): Record<string, string> {
  return {
    MAVEN_OPTS: `${MAVEN_OPTS} -Duser.home=${HOME}`.trim(),
    GRADLE_USER_HOME: GRADLE_USER_HOME ?? join(HOME, ".gradle"),
  };
}

/** The caches at `path`, to which the setting `key` of `tool` leads. */
export function movedCaches(tool: Toolchain, key: string, path: string): Cache[] {
  const { holds, folder } = tool.cacheContents?.find(({ keys }) => keys.test(key)) ?? {};
  return folder ? [{ path }, { path: join(path, folder), holds }] : [{ path, holds }];
}

export function toolchains(): Toolchain[] {
  const userHome = homeFolder();
  const home = (name: string): string => join(userHome, name);
  const config = xdgFolder("CONFIG");
  const data = xdgFolder("DATA");
  const cache = xdgFolder("CACHE");
  const cargo = cargoHome();
  const gradle = pathFrom("GRADLE_USER_HOME", home(".gradle"));
  const pnpmStore = join(pathFrom("PNPM_HOME", join(data, "pnpm")), "store");
  const files = (format: SettingsFormat, ...paths: string[]): SettingsFile[] => paths.map((path) => ({ path, format }));
  const packages = (...paths: string[]): Cache[] => paths.map((path) => ({ path, holds: "packages" }));
  return [
    {
      commands: [],
      caches: [{ path: cache, variable: "XDG_CACHE_HOME" }, { path: home(".cache") }],
      variables:
        /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_(SSL_CAINFO|CONFIG_SYSTEM))$/,
      fileKeys: /./,
    },
    {
      commands: ["npm", "npx", "pnpm", "yarn", "bun"],
      caches: [
        { path: home(".npm"), variable: "npm_config_cache" },
        ...packages(home(".npm/_cacache"), join(cache, "node/corepack")),
      ],
      settings: files("npmrc", npmrcPath()),
      secrets: [home(".npmrc")],
      variables: /^(npm_config_|(NPM|NODE_AUTH|NPM_AUTH)_TOKEN$)/i,
      loginKeys: /(^|:|_)(_auth|_authtoken|_password|username|certfile|keyfile|key|cert|otp|token|tokenhelper)$/i,
      fileKeys: /(^|:|_)cafile$/i,
      cacheKeys: /^(npm_config_)?(cache|(store|cache|state)[-_]dir)$/i,
      cacheContents: [
        { keys: /cache$/i, holds: "packages", folder: "_cacache" },
        { keys: /(store|cache)[-_]dir$/i, holds: "packages" },
      ],
    },
    {
      commands: ["pnpm"],
      caches: [
        { path: pnpmStore, holds: "packages", recordedBy: "pnpm" },
        ...packages(join(cache, "pnpm")),
        { path: join(xdgFolder("STATE"), "pnpm") },
      ],
      // No hard link crosses a mount, and unless it is told its store, pnpm then makes another in the project.
      settings: [{ path: join(config, "pnpm/rc"), format: "npmrc", defaults: `store-dir=${pnpmStore}\n` }],
      fileKeys: /(^|:)cafile$/,
      cacheKeys: /^(store|cache|state)-dir$/,
      cacheContents: [{ keys: /^(store|cache)-dir$/, holds: "packages" }],
    },
    {
      commands: ["yarn"],
      caches: [
        ...yarnFolders().flatMap((path) => [{ path }, ...packages(join(path, "cache"), join(path, "metadata"))]),
        ...packages(join(cache, "yarn")),
      ],
      settings: [...files("lines", home(".yarnrc")), ...files("yaml", home(".yarnrc.yml"))],
      variables: /^YARN_/,
      fileKeys: /(^cafile|ca_?file_?path)$/i,
      cacheKeys: /^(YARN_)?(cache|global)[-_]?folder$/i,
      cacheContents: [
        { keys: /cache[-_]?folder$/i, holds: "packages" },
        { keys: /global[-_]?folder$/i, holds: "packages", folder: "cache" },
      ],
    },
    {
      commands: ["bun", "bunx"],
      caches: packages(join(pathFrom("BUN_INSTALL", home(".bun")), "install/cache")),
      settings: files("toml", home(".bunfig.toml"), join(config, ".bunfig.toml")),
      variables: /^BUN_(CONFIG_|INSTALL_CACHE_DIR$)/,
      fileKeys: /^install\.cafile$/,
      cacheKeys: /^(install\.cache\.dir|BUN_INSTALL_CACHE_DIR)$/,
      cacheContents: [{ keys: /./, holds: "packages" }],
    },
    {
      commands: ["go"],
      caches: [
        { path: join(pathFrom("GOPATH", home("go")), "pkg"), variable: "GOMODCACHE", holds: "packages" },
        ...packages(join(cache, "go-build")),
      ],
      settings: files("lines", pathFrom("GOENV", join(config, "go/env"))),
      variables: /^GO(PROXY|SUMDB|AUTH|CACHE|MODCACHE|TMPDIR)$/,
      cacheKeys: /^GO(PATH|CACHE|MODCACHE|TMPDIR)$/,
      cacheContents: [
        { keys: /CACHE$/, holds: "packages" },
        { keys: /PATH$/, holds: "packages", folder: "pkg" },
      ],
    },
    {
      commands: ["cargo"],
      caches: [
        { path: cargo },
        ...packages(join(cargo, "registry"), join(cargo, "git")).map((cache) => ({ ...cache, recordedBy: "cargo" })),
      ],
      programs: [pathFrom("RUSTUP_HOME", home(".rustup"))],
      settings: ["config.toml", "config"].map((name) => ({
        path: join(cargo, name),
        format: "toml",
        base: dirname(cargo),
      })),
      secrets: [cargo, home(".cargo")].flatMap((each) => [join(each, "credentials.toml"), join(each, "credentials")]),
      variables: /^CARGO_(REGISTRY_|REGISTRIES_|HTTP_|(BUILD_)?TARGET_DIR$)/,
      fileKeys: /^source\..*\.(directory|local-registry)$|cainfo$/i,
      cacheKeys: /target[-_]dir$/i,
      cacheContents: [{ keys: /./, holds: "builds" }],
    },
    {
      commands: ["mvn", "mvnw"],
      caches: [
        { path: home(".m2") },
        { path: home(".m2/repository"), holds: "installs" },
        ...packages(home(".m2/wrapper")),
      ],
      settings: [
        { path: home(".m2/settings.xml"), format: "xml", freeKeys: /\.properties\./ },
        { path: home(".m2/toolchains.xml"), format: "xml" },
      ],
      secrets: [home(".m2/settings-security.xml")],
      loginKeys: /^settings\.servers$|pass|pwd|token|secret|credential|login|user(name)?$|key$/i,
      fileKeys: /\.jdkHome$/,
      cacheKeys: /^settings\.localRepository$/,
      cacheContents: [{ keys: /./, holds: "installs" }],
    },
    {
      commands: ["gradle", "gradlew"],
      // The rest of its caches holds compiled init scripts, with their logins.
      caches: [{ path: gradle }, ...packages(join(gradle, "caches/modules-2"), join(gradle, "wrapper"))],
      settings: [
        {
          path: join(gradle, "gradle.properties"),
          format: "lines",
          freeKeys: /^(?!org\.gradle\.|systemProp\.https?\.)/,
        },
        ...files("code", join(gradle, "init.gradle"), join(gradle, "init.gradle.kts"), join(gradle, "init.d")),
      ],
      fileKeys: /^org\.gradle\.java\.home$/,
    },
    {
      commands: ["pip", "pip3", "pipx"],
      caches: packages(join(cache, "pip")),
      programs: [home(".local/pipx"), join(data, "pipx")],
      settings: files(
        "pip",
        "/etc/pip.conf",
        home(".pip/pip.conf"),
        join(config, "pip/pip.conf"),
        ...[pathFrom("PIP_CONFIG_FILE", "")].filter(Boolean),
      ),
      secrets: [home(".pypirc")],
      variables: /^PIP_/,
      loginKeys: /client[-_]cert$/i,
      fileKeys: /^(PIP_)?(cert|find[-_]links|constraint)$/i,
      cacheKeys: /^(PIP_)?cache[-_]dir$/i,
      cacheContents: [{ keys: /./, holds: "packages" }],
    },
    {
      commands: ["uv", "uvx"],
      caches: packages(join(cache, "uv")),
      programs: [join(data, "uv/tools"), join(data, "uv/python")],
      settings: files("toml", "/etc/uv/uv.toml", pathFrom("UV_CONFIG_FILE", join(config, "uv/uv.toml"))),
      secrets: [join(data, "uv/credentials")],
      variables: /^UV_/,
      fileKeys: /find[-_]links$/i,
      cacheKeys: /^(UV_)?cache[-_]dir$/i,
      cacheContents: [{ keys: /./, holds: "packages" }],
    },
    {
      commands: ["playwright"],
      downloads: [
        {
          folder: pathFrom("PLAYWRIGHT_BROWSERS_PATH", join(cache, "ms-playwright")),
          // Browser profiles, with their cookies, lie beside these.
          names: /^(chromium|firefox|webkit|ffmpeg)[\w-]*-\d+$/,
        },
        { folder: pathFrom("PUPPETEER_CACHE_DIR", home(".cache/puppeteer")), names: /^(chrom|firefox)/ },
        { folder: pathFrom("CYPRESS_CACHE_FOLDER", join(cache, "Cypress")), names: /^\d+\./ },
      ],
    },
  ];
}

/** The settings files and secrets of `tool` that the user has. */
export function loginFiles(tool: Toolchain): string[] {
  const settings = (tool.settings ?? []).map(({ path }) => path);
  return [...new Set([...settings, ...(tool.secrets ?? [])])].filter((path) => existsSync(path));
}
