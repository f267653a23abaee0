// Puts a script in the place of each git, which hands `git worktree` to worktree-guard.sh. A mount could protect only the
// worktrees that exist as a sandbox starts, and a script on PATH would miss the git that `git gc` or an alias starts.

import { closeSync, openSync, readSync } from "node:fs";
import { dirname, join } from "node:path";
import { realOrNothing, unlessUnreachable } from "../core/files.js";
import { isRunnable, pathEntries } from "./machine.js";
import { isInSight, type Mount, mountAt } from "./mounts.js";
import { distFile } from "./runtime.js";
import { saveScript, shellText } from "./settings/copies.js";

/** Where a sandbox has the real programs, below their usual paths. */
const realRoot = "/.code-mode-git";
const guardPath = join(realRoot, "worktree-guard.sh");

/** A version manager's shim is a script, and ends by starting one of these. */
function isBinary(path: string): boolean {
  const fd = unlessUnreachable(() => openSync(path, "r"));
  if (fd === undefined) return false;
  const start = Buffer.alloc(4);
  readSync(fd, start);
  closeSync(fd);
  return start.toString("latin1") === "\x7fELF";
}

/** Git's other names, such as git-upload-pack, are links to it. */
const scriptFor = (git: string, roots: string[]): string => `#!/bin/sh
case \${0##*/} in git-*) set -- "\${0##*git-}" "$@" ;; esac
case " $* " in *" worktree "*) exec /bin/sh ${guardPath} ${shellText(roots.join("\n"))} ${shellText(git)} "$@" ;; esac
exec ${shellText(git)} "$@"
`;

/** `roots` are the folders that commands can change, and see as they are. `folder` takes the scripts. */
export function withWorktreeGuard(mounts: Mount[], roots: string[], folder: string): Mount[] {
  const programsAmong = (paths: string[]): string[] =>
    [...new Set(paths.filter(isRunnable).flatMap((path) => realOrNothing(path) ?? []))].filter(
      (path) =>
        path.endsWith("/git") && isInSight(mounts, path) && mountAt(mounts, path)?.kind === "read" && isBinary(path),
    );
  const guards: Mount[] = [{ kind: "read", path: guardPath, source: distFile("worktree-guard.sh") }];
  for (const git of programsAmong([...pathEntries(), "/usr/bin"].map((entry) => join(entry, "git")))) {
    const script = saveScript(folder, scriptFor(realRoot + git, roots));
    // Where the cache folder is mounted noexec, no git could start.
    if (!isRunnable(script)) return mounts;
    const prefix = dirname(dirname(git));
    // A git that is not the system's may find its libraries from its own path.
    const source = prefix !== "/usr" && isInSight(mounts, prefix) ? prefix : git;
    guards.push({ kind: "read", path: realRoot + source, source });
    const helpers = programsAmong(["lib", "libexec"].map((name) => join(prefix, name, "git-core/git")));
    for (const path of [git, ...helpers]) guards.push({ kind: "read", path, source: script });
  }
  return [...mounts, ...guards];
}
