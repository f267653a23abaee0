// The machine as a command finds it, inside the sandbox and outside.

import { existsSync, readFileSync, statSync } from "node:fs";
import { decode, encodingOf } from "../../core/encoding.js";
import { unlessUnreachable } from "../../core/files.js";
import { type Mount, mountAt } from "../mounts.js";

export type Variables = Record<string, string | undefined>;

/** One program of a command line, out of its wrappers. */
export interface Invocation {
  words: string[];
  cwd: string;
  /** What the line has assigned before it. */
  variables: Variables;
}

export interface Sight {
  env: Variables;
  /** Empty where there is no such file. */
  read(path: string): string;
}

export interface Sights {
  inside: Sight;
  outside: Sight;
  mounts: Mount[];
  worktree: string;
  /** Where the host finds a path, which differs for a fork's files. */
  onHost(path: string): string;
}

/** What would go wrong inside. */
export interface Obstacle {
  /** A sentence. */
  cause: string;
  /** What the user can do to let the command work inside. */
  remedy: string;
  /** What the script can do, as a sentence. */
  alternative?: string;
}

const maxFileBytes = 32 * 2 ** 20;

/** Unlike `smallText`, it takes a lockfile of any likely size, and a file with a byte order mark. */
export function decodedFile(path: string): string {
  const stat = unlessUnreachable(() => statSync(path, { throwIfNoEntry: false }));
  if (!stat?.isFile() || stat.size > maxFileBytes) return "";
  const data = unlessUnreachable(() => readFileSync(path));
  return data ? decode(data, encodingOf(data)) : "";
}

/** The file that a sandbox shows at `path`, which may be a copy without its logins. */
export function shownAt(mounts: Mount[], path: string): string | undefined {
  const mount = mountAt(mounts, path);
  if (!mount || mount.kind === "empty" || mount.kind === "memory") return undefined;
  if (mount.kind === "link" || mount.cache === "layered" || mount.source === undefined) return path;
  return mount.source === "/dev/null" ? undefined : mount.source + path.slice(mount.path.length);
}

/** Whether something is at `path` that the sandbox does not show. */
export function isHidden(mounts: Mount[], path: string): boolean {
  if (/^\/(dev|proc)\b/.test(path) || mounts.some((other) => other.path.startsWith(`${path}/`))) return false;
  const shown = shownAt(mounts, path);
  return existsSync(path) && (shown === undefined || !existsSync(shown));
}

/** Fills in `${NAME}` and `${NAME:-default}`, as settings files have them. */
export function filledIn(text: string, env: Variables): string {
  return text.replace(/\$\{(\w+)\??(?::?-([^}]*))?\}/g, (_, name, otherwise = "") => env[name] || otherwise);
}
