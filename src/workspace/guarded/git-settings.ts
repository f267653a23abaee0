// Git's settings files, read and changed by git itself, and which of their settings run a program.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { writable } from "../../sandbox/mounts.js";
import { inspect } from "../change-set/entry.js";
import { gitAsker, recordsOf } from "../files/ask-git.js";

/** Each key, as git spells it, with its values in order. */
export type Settings = Map<string, string[]>;

const programKey = new RegExp(
  `^(${[
    /core\.(hookspath|fsmonitor|sshcommand|editor|pager|askpass|gitproxy|alternaterefscommand)/,
    /sequence\.editor|pager\..+|interactive\.difffilter|init\.templatedir/,
    /filter\..+\.(clean|smudge|process)|diff\.external|diff\..+\.textconv|merge\..+\.driver/,
    /(difftool|mergetool|browser|man)\..+\.path|.+\.(\w*cmd|\w*command|\w*hook)|hook\..+/,
    /credential\.(.+\.)?helper|gpg\.(.+\.)?program|sendemail\.(.+\.)?smtpserver|imap\.tunnel|instaweb\.httpd/,
    /remote\..+\.(uploadpack|receivepack|vcs)|protocol\.(ext\.)?allow|lfs\.(customtransfer|extension)\..+/,
    /include\.path|includeif\..+\.path/,
  ]
    .map(({ source }) => source)
    .join("|")})$`,
);
/** These run a program only where their value starts with "!". */
const shellKey = /^(alias\..+|submodule\..+\.update)$/;

export function runsProgram(key: string, value: string): boolean {
  if (shellKey.test(key)) return value.trimStart().startsWith("!");
  return programKey.test(key) && !/^(true|false|cat|)$/.test(value);
}

/** What the installs of husky and of Git LFS set. */
function isInstallers(key: string, value: string): boolean {
  if (key === "core.hookspath") return /^(\.\/)?(\w[\w.-]*\/)*\.husky(\/_)?\/?$/.test(value);
  return key.startsWith("filter.lfs.") && /^git-lfs (clean|smudge|filter-process)( --skip)?( -- %f)?$/.test(value);
}

const isSameList = (a: string[] = [], b: string[] = []): boolean => JSON.stringify(a) === JSON.stringify(b);

export function changedKeys(before: Settings, after: Settings): string[] {
  const keys = new Set([...before.keys(), ...after.keys()]);
  return [...keys].filter((key) => !isSameList(before.get(key), after.get(key)));
}

/** The changed settings that run a program, or that did. */
export function changedPrograms(before: Settings, after: Settings): string[] {
  return changedKeys(before, after).filter((key) => {
    const [old, fresh] = [before.get(key) ?? [], after.get(key) ?? []];
    if (fresh.length > 0 && fresh.every((value) => isInstallers(key, value))) return false;
    return [...old, ...fresh].some((value) => runsProgram(key, value));
  });
}

/** Takes what `git config --list -z` prints. */
export function settingsIn(listed: Buffer): Settings {
  const settings: Settings = new Map();
  for (const record of recordsOf(listed)) {
    const [key = "", ...lines] = record.split("\n");
    settings.set(key, [...(settings.get(key) ?? []), lines.length > 0 ? lines.join("\n") : "true"]);
  }
  return settings;
}

const mostRemembered = 50;

export class SettingsEditor {
  /** By the bytes that they were read from. */
  readonly #parsed = new Map<string, Settings>();

  constructor(
    private readonly project: Project,
    private readonly query: () => Promise<GitQuery>,
  ) {}

  /** Rejects if git cannot read them. It starts outside the repository, whose own settings may be broken. */
  async parse(data: Buffer | undefined): Promise<Settings> {
    const text = data?.toString() ?? "";
    const known = text === "" ? new Map() : this.#parsed.get(text);
    if (known) return known;
    const listed = await gitAsker(await this.query())("/", ["config", "--file", "-", "--list", "-z"], text);
    const settings = settingsIn(listed);
    if (this.#parsed.size >= mostRemembered) this.#parsed.clear();
    this.#parsed.set(text, settings);
    return settings;
  }

  /** `data` with the values that `wanted` has for `keys`, and with all else as it is. */
  async withValues(data: Buffer, keys: string[], wanted: Settings): Promise<Buffer | undefined> {
    const { confinement, ...query } = await this.query();
    makePrivateFolder(this.project.caches);
    const folder = mkdtempSync(join(this.project.caches, "git-config-"));
    const file = join(folder, "config");
    const profile = confinement && {
      ...confinement.profile,
      mounts: [...confinement.profile.mounts, writable(folder)],
    };
    const git = gitAsker({ ...query, confinement: profile && { ...confinement, profile } });
    try {
      writeFileSync(file, data);
      for (const key of keys) {
        // Git exits with 5 where the key is not set.
        await git("/", ["config", "--file", file, "--unset-all", key], undefined, 5);
        for (const value of wanted.get(key) ?? []) await git("/", ["config", "--file", file, "--add", key, value]);
      }
      return inspect(file).data;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
