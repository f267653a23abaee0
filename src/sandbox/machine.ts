// What this machine has that a sandbox should show or hide.

import { accessSync, constants, lstatSync, readlinkSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { realOrNothing, unlessUnreachable } from "../core/files.js";
import { homeFolder, xdgFolder } from "../core/home.js";
import { isInside } from "../core/paths.js";
import { type Mount, readOnly, type Secret } from "./mounts.js";
import { toolchains } from "./toolchains.js";

/** Relative entries are left out: they would find a project's own files. */
export const pathEntries = (): string[] => (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);

export function findProgram(name: string, accepts: (path: string) => boolean = () => true): string | undefined {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  return pathEntries()
    .map((entry) => join(entry, file))
    .find((path) => isRunnable(path) && accepts(path));
}

export function isRunnable(path: string): boolean {
  const isProgram = (): boolean => {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  };
  return unlessUnreachable(isProgram) === true;
}

const programFolders = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"];

/** The system's programs and libraries, and no settings. */
export function programMounts(): Mount[] {
  return programFolders.flatMap((path): Mount[] => {
    const stat = lstatSync(path, { throwIfNoEntry: false });
    if (!stat) return [];
    return [stat.isSymbolicLink() ? { kind: "link", path, source: readlinkSync(path) } : readOnly(path)];
  });
}

/** Programs, and the few settings that a runtime needs. */
export function minimalMounts(): Mount[] {
  return [...programMounts(), ...["/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group"].map(readOnly)];
}

export function systemMounts(): Mount[] {
  // These are often links into /run, which is never mounted whole.
  const targets = ["/etc/resolv.conf", "/etc/hosts"].flatMap((path) => {
    const real = realOrNothing(path);
    if (!real || real === path) return [];
    const link = readlinkSync(path);
    const named = isAbsolute(link) ? link : join("/etc", link);
    return [{ kind: "read", path: named.startsWith("/etc/") ? real : named, source: real } satisfies Mount];
  });
  const folders = ["/etc", "/opt", "/sys/devices/system/cpu", "/sys/fs/cgroup"];
  return [...programMounts(), ...folders.map(readOnly), ...targets];
}

const sharedInHome = [".config", ".cache", ".local", ".local/share", ".local/state"];

/** Whether a folder holds far more than one tool's files. */
export function isTooWide(path: string, home: string): boolean {
  const shared = ["/tmp", "/run", "/var", "/var/run", "/home", "/mnt", "/srv"];
  return isInside(home, path) || shared.includes(path) || sharedInHome.some((name) => path === join(home, name));
}

/**
 * The folders to show for one entry of PATH: its install prefix, unless that holds more than a toolchain, or is one
 * of the user's `caches`.
 */
export function toolchainFolders(entry: string, home: string, caches: string[] = []): string[] {
  if (isTooWide(entry, home)) return [];
  const prefix = ["bin", "sbin", "shims"].includes(basename(entry)) ? dirname(entry) : entry;
  if (prefix === join(home, ".local")) return [entry, join(prefix, "lib")];
  return [isTooWide(prefix, home) || caches.includes(prefix) ? entry : prefix];
}

export function toolchainMounts(): Mount[] {
  const home = homeFolder();
  const system = [...programFolders, "/opt", "/etc"];
  const entries = pathEntries().flatMap((entry) => {
    const real = realOrNothing(entry);
    // A project's own bin folder is already inside the project, and a link there is not to be followed.
    if (!real || entry.includes("/node_modules/.bin")) return [];
    return [...new Set([join(entry, "."), real])];
  });
  const known = toolchains();
  const caches = known.flatMap((tool) => tool.caches ?? []).flatMap(({ path }) => [path, realOrNothing(path) ?? path]);
  const folders = new Set([
    ...entries.flatMap((entry) => toolchainFolders(entry, home, caches)),
    ...known.flatMap((tool) => tool.programs ?? []),
  ]);
  return [...folders]
    .filter(
      (path) =>
        ![...system, ...folders].some((other) => (other !== path || system.includes(path)) && isInside(path, other)),
    )
    .filter((path) => !isInside(home, realOrNothing(path) ?? "/"))
    .map(readOnly);
}

const homeSecrets = [
  ...[".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".netrc", ".git-credentials"],
  ...[".claude", ".claude.json", ".codex", ".password-store"],
];

/** What OpenCode and this package keep, and so what every home folder has. */
export function agentFiles(): string[] {
  return [
    join(xdgFolder("CONFIG"), "opencode"),
    ...["auth.json", "mcp-auth.json", "opencode.db"].map((name) => join(xdgFolder("DATA"), "opencode", name)),
    join(xdgFolder("STATE"), "opencode-code-mode"),
    join(xdgFolder("CACHE"), "opencode-code-mode"),
  ];
}

/** Keys and records that stay hidden even when the project, or a toolchain, is the folder that holds them. */
export function secrets(more: string[] = []): Secret[] {
  return [
    ...["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"],
    ...homeSecrets.map((name) => join(homeFolder(), name)),
    ...toolchains().flatMap((tool) => tool.secrets ?? []),
    ...["gh", "gcloud", "git/credentials"].map((name) => join(xdgFolder("CONFIG"), name)),
    join(xdgFolder("DATA"), "keyrings"),
    ...agentFiles(),
    ...more,
  ].flatMap((named) => {
    const path = realOrNothing(named);
    return path ? [{ path, isDirectory: statSync(path).isDirectory() }] : [];
  });
}

/** Whether a path that a setting or a link names may be shown: it is there, and is neither a secret nor a wide folder. */
export function isShowable(path: string, hidden: Secret[]): boolean {
  const real = realOrNothing(path);
  if (!real || [path, real].some((each) => /^\/(proc|dev|sys)(\/|$)/.test(each))) return false;
  return !isTooWide(real, homeFolder()) && !hidden.some((secret) => isInside(real, secret.path));
}
