// Git's global settings, less their logins. Includes stay includes, so that git itself decides which of them apply.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { eventualPath } from "../../core/files.js";
import { expandPath, homeFolder, xdgFolder } from "../../core/home.js";
import { isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { type Secret, secretsIn } from "../../core/secrets.js";
import type { Enforcer } from "../enforcer.js";
import { confine, runProgram } from "../launcher.js";
import { findProgram } from "../machine.js";
import { gitConfigProfile } from "../profiles.js";
import { type SettingsCopy, saveCopy } from "./copies.js";
import { withoutLogin } from "./logins.js";

type Entry = [key: string, value: string];

export interface GitSettings {
  /** The copy that holds them all. */
  gitconfig?: string;
  copies: SettingsCopy[];
  files: string[];
  hookFolders: string[];
  /** Every file that was looked for. */
  sources: string[];
  /** What git said of files that it could not read. */
  faults: string[];
  /** To be masked. */
  secrets: Secret[];
}

const loginKey = /extraheader$|cookiefile$|token|passw|pass$|secret|apikey/i;
const helperKey = /^credential\./;
const includeKey = /^include(if\..*)?\.path$/;
const fileKey =
  /^(core\.(excludesfile|attributesfile|hookspath)|commit\.template|init\.templatedir|http\..*sslca(info|path))$/;
/** Git's own limit. */
const deepestInclude = 10;

export function gitConfigPaths(): string[] {
  const named = process.env.GIT_CONFIG_GLOBAL;
  return named ? [resolve(named)] : [join(xdgFolder("CONFIG"), "git", "config"), join(homeFolder(), ".gitconfig")];
}

function isLogin([key, value]: Entry): boolean {
  if (includeKey.test(key)) return false;
  return loginKey.test(withoutLogin(key)) || (helperKey.test(key) && /password=/.test(value));
}

/** A mirror's URL stands in the key, as in `url.<mirror>.insteadOf`. */
function secretsOf([key, value]: Entry): Secret[] {
  const mirror = /^url\.(.*)\.\w+$/.exec(key)?.[1];
  if (mirror) return secretsIn("gitconfig:url", mirror, true);
  return secretsIn(isLogin([key, value]) ? "gitconfig:password" : "gitconfig:url", value);
}

const withoutLogins = (entries: Entry[]): Entry[] =>
  entries
    .filter((entry) => !isLogin(entry))
    .map(([key, value]) => [includeKey.test(key) ? key : withoutLogin(key), withoutLogin(value)]);

/** The settings that the environment gives git, such as safe.directory. */
export function gitSettingsVariables(): Record<string, string> {
  const given: Entry[] = [];
  for (let index = 0; index < Number(process.env.GIT_CONFIG_COUNT); index++) {
    const key = process.env[`GIT_CONFIG_KEY_${index}`];
    if (key === undefined) break;
    given.push([key, process.env[`GIT_CONFIG_VALUE_${index}`] ?? ""]);
  }
  const kept = withoutLogins(given).filter(([key]) => !helperKey.test(key));
  const pairs = kept.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return kept.length ? { GIT_CONFIG_COUNT: String(kept.length), ...Object.fromEntries(pairs) } : {};
}

function configText(entries: Entry[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return entries
    .map(([key, value]) => {
      const [section, ...rest] = key.split(".");
      const name = rest.pop();
      return `[${section}${rest.length ? ` ${quoted(rest.join("."))}` : ""}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join("");
}

class GitSettingsReader {
  readonly sources = new Set<string>();
  readonly copies: SettingsCopy[] = [];
  /** Of every file, whether or not its condition holds. */
  readonly entries: Entry[] = [];
  readonly faults: string[] = [];
  readonly secrets: Secret[] = [];

  constructor(
    private readonly git: string,
    private readonly enforcer: Enforcer | undefined,
    private readonly folder: string,
  ) {}

  async list(file: string): Promise<Entry[]> {
    const { git, enforcer } = this;
    const argv = [git, "config", "--file", file, "--no-includes", "--list", "-z"];
    const { stdout, stderr, exitCode } = await runProgram(argv, {
      confinement: confine(enforcer, () => gitConfigProfile(git, file)),
      cwd: "/",
      // Git would also look at its global settings, and may stop at a file that is there and refused.
      env: { HOME: homeFolder(), ...(enforcer && { GIT_CONFIG_GLOBAL: "/dev/null" }) },
      maxBytes: 1024 * 1024,
      timeLimit: 10_000,
    });
    if (exitCode !== 0) this.faults.push(`git could not read all of ${file}: ${stderr.trim()}`);
    const items = stdout.toString().split("\0").slice(0, -1);
    return items.map((item) => {
      const [key = "", ...lines] = item.split("\n");
      return [key, lines.length ? lines.join("\n") : "true"];
    });
  }

  /** Makes the copy of `file` and of all that it includes. `above` are the files that led to it. */
  async copy(file: string, above: string[]): Promise<string> {
    this.sources.add(file);
    if (!existsSync(file) || above.includes(file) || above.length > deepestInclude) return "";
    const given = await this.list(file);
    const safe = withoutLogins(given);
    this.entries.push(...safe);
    this.secrets.push(...given.flatMap(secretsOf));
    const redirect = async ([key, value]: Entry): Promise<Entry> => {
      if (!includeKey.test(key)) return [key, value];
      const text = await this.copy(expandPath(value, dirname(file)), [...above, file]);
      const beside = `${dirname(eventualPath(file))}/`;
      // A copy lies elsewhere than its file, and HOME may too.
      const start = (given: string): string => (given === "./" ? beside : `${eventualPath(homeFolder())}/`);
      return [key.replace(/(?<=^includeif\.gitdir(\/i)?:)[.~]\//, start), this.save(text)];
    };
    const text = configText(await Promise.all(safe.filter(([key]) => !helperKey.test(key)).map(redirect)));
    const hasLogin = configText(safe) !== configText(given);
    // Git before 2.32 knows only the usual places.
    if (hasLogin || above.length === 0) this.copies.push({ path: file, copy: this.save(text), hasLogin });
    return text;
  }

  save(text: string): string {
    return this.enforcer ? saveCopy(this.folder, text) : "";
  }
}

export async function readGitSettings(
  project: Project,
  enforcer: Enforcer | undefined,
  folder: string,
): Promise<GitSettings> {
  const tops = gitConfigPaths();
  const usual = ["ignore", "attributes"].map((name) => join(xdgFolder("CONFIG"), "git", name));
  // This git sees the logins, so it is not one that a command could have put on PATH.
  const git = findProgram("git", (path) => !isInside(path, project.worktree)) ?? findProgram("git");
  const reader = new GitSettingsReader(git ?? "", enforcer, folder);
  const texts = git ? await Promise.all(tops.map((file) => reader.copy(file, []))) : [];
  const named = (pattern: RegExp): string[] =>
    reader.entries
      .filter(([key, value]) => pattern.test(key) && /^[~/]./.test(value))
      .map(([, value]) => expandPath(value, "/"));
  return {
    gitconfig: (texts.join("") && reader.save(texts.join(""))) || undefined,
    copies: reader.copies,
    files: [...usual, ...named(fileKey)],
    hookFolders: named(/^core\.hookspath$/),
    sources: [...reader.sources],
    faults: reader.faults,
    secrets: reader.secrets,
  };
}
