// The user's git and npm settings, less their secrets, as files that a sandbox may see.

import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import ini from "ini";
import { savePrivately } from "../core/files.js";
import { homeFolder, xdgFolder } from "../core/home.js";
import { type Project, shortHash } from "../core/project.js";
import { confine, runProgram } from "./launcher.js";
import { findProgram } from "./machine.js";
import type { SettingsFiles } from "./profiles.js";
import { gitConfigProfile } from "./profiles.js";

export interface UserSettings extends SettingsFiles {
  /** Git's global list of files to ignore. */
  ignoreFile?: string;
  /** Variables that npm's tokens are taken from. */
  tokenVariables: string[];
}

const gitSecret = /^(credential\.|include(if)?\.)|extraheader$|cookiefile$|token|passw|smtppass|secret|:\/\/[^/]*@/i;
const gitFile =
  /^(core\.(excludesfile|attributesfile|hookspath)|commit\.template|init\.templatedir|http\..*sslca(info|path))$/;
export const npmSecret = /(^|:|_)(_auth|_authtoken|_password|username|certfile|keyfile|key|cert|otp)$/i;

const inHome = (path: string): string => resolve(homeFolder(), path.replace(/^~(?=\/|$)/, "."));
export const withoutLogin = (value: string): string => value.replace(/^(https?:\/\/)[^/]*@/, "$1");
export const npmrcPath = (): string =>
  process.env.npm_config_userconfig ?? process.env.NPM_CONFIG_USERCONFIG ?? inHome(".npmrc");

function gitConfigPaths(): string[] {
  const named = process.env.GIT_CONFIG_GLOBAL;
  return named ? [named] : [join(xdgFolder("CONFIG"), "git", "config"), inHome(".gitconfig")];
}

async function gitEntries(project: Project, bwrap: string | undefined): Promise<[string, string][]> {
  const git = findProgram("git");
  const entries: [string, string][] = [];
  for (const file of git ? gitConfigPaths().filter(existsSync) : []) {
    const { stdout } = await runProgram([git as string, "config", "--file", file, "--includes", "--list", "-z"], {
      confinement: confine(bwrap, () => gitConfigProfile(project, file)),
      cwd: project.directory,
      env: { HOME: homeFolder() },
      maxBytes: 1024 * 1024,
      timeLimit: 10_000,
    });
    for (const item of stdout.toString().split("\0").slice(0, -1)) {
      const [key = "", ...lines] = item.split("\n");
      entries.push([key, lines.length ? lines.join("\n") : "true"]);
    }
  }
  return entries;
}

function gitConfigText(entries: [string, string][]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return entries
    .map(([key, value]) => {
      const [section, ...rest] = key.split(".");
      const name = rest.pop();
      return `[${section}${rest.length ? ` ${quoted(rest.join("."))}` : ""}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join("");
}

async function load(project: Project, bwrap: string | undefined): Promise<UserSettings> {
  const save = (name: string, text: string): string | undefined => {
    const path = join(project.caches, "settings", `${name}-${shortHash(text)}`);
    if (text && bwrap && !existsSync(path)) savePrivately(path, text);
    return text && bwrap ? path : undefined;
  };
  const git = (await gitEntries(project, bwrap)).filter(([key]) => !gitSecret.test(key));
  const npm = Object.entries(existsSync(npmrcPath()) ? ini.parse(readFileSync(npmrcPath(), "utf8")) : {});
  const kept = npm
    .filter(([key]) => !npmSecret.test(key) && key !== "cache")
    .map(([key, value]) => [key, key.endsWith("registry") ? withoutLogin(String(value)) : value]);
  const named = git.findLast(([key]) => key === "core.excludesfile")?.[1];
  const ignoreFile = named ? inHome(named) : join(xdgFolder("CONFIG"), "git", "ignore");
  const paths = [...git.filter(([key]) => gitFile.test(key)), ...npm.filter(([key]) => key === "cafile")].map(
    ([, value]) => String(value),
  );
  return {
    gitconfig: save("gitconfig", gitConfigText(git)),
    npmrc: save("npmrc", ini.stringify(Object.fromEntries(kept))),
    ignoreFile: existsSync(ignoreFile) ? ignoreFile : undefined,
    files: [
      ignoreFile,
      join(xdgFolder("CONFIG"), "git", "attributes"),
      ...paths.filter((path) => /^[~/]./.test(path)).map(inHome),
    ].filter(existsSync),
    tokenVariables: npm
      .filter(([key]) => npmSecret.test(key))
      .flatMap(([, value]) => Array.from(String(value).matchAll(/\$\{(\w+)\??\}/g), ([, name]) => name ?? "")),
  };
}

/** Reads the settings again only when one of their files has changed. */
export class UserSettingsCache {
  #stamp = "";
  #settings: Promise<UserSettings> | undefined;

  constructor(private readonly project: Project) {}

  get(bwrap: string | undefined): Promise<UserSettings> {
    const files = [...gitConfigPaths(), npmrcPath(), join(xdgFolder("CONFIG"), "git", "ignore")];
    const stamp = files.map((file) => `${file} ${statSync(file, { throwIfNoEntry: false })?.ctimeMs}`).join();
    if (stamp !== this.#stamp || !this.#settings) this.#settings = load(this.project, bwrap);
    this.#stamp = stamp;
    return this.#settings;
  }
}
