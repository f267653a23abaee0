// Which repositories a command line may remove or prune. Copying them all before every command would cost too much.

import { join } from "node:path";
import { ancestorsOf, isInside } from "../../core/paths.js";
import type { CommandLine } from "../../policy/shell-names.js";
import { namedBy } from "../../policy/shell-names.js";
import { splitCommand } from "../../policy/shell-syntax.js";

/** Each simple command, out of its wrappers and without quotes. */
const commandsOf = (text: string): string[] => splitCommand(text).subjects.flatMap(({ aliases = [] }) => aliases);

const removesNamed = /^(rm|mv|trash|(npx )?rimraf) /;
/** Git removes a nested repository only if it is forced twice, and a submodule's or a worktree's folder by the others. */
const removesNested = /^git\b.* (clean .*(-\w*f\w*f|-\w*f.* -+\w*f)|rm |mv |submodule deinit |worktree (remove|move) )/;
const removesAny = /^(find .* (-delete|rm )|xargs .*\brm |rsync .*--delete)/;
const prunes = /^git\b.* (gc|prune|repack|maintenance|filter-repo)( |$)/;

export const mayPrune = (text: string): boolean => commandsOf(text).some((command) => prunes.test(command));

export function mayRemoveFolders(text: string): boolean {
  return commandsOf(text).some((command) =>
    [removesNamed, removesNested, removesAny].some((kind) => kind.test(command)),
  );
}

/** Those of the repositories' `roots` whose `.git` the command may remove. */
export function endangeredBy(line: CommandLine, roots: string[], worktree: string): string[] {
  const commands = commandsOf(line.text);
  const has = (kind: RegExp): boolean => commands.some((command) => kind.test(command));
  if (has(removesAny)) return roots;
  const isNamed = namedBy(line);
  return roots.filter((root) => {
    if (root !== worktree && has(removesNested)) return true;
    // The project's own folder is named far more often, as by `cd`, than it is removed.
    const folders = ancestorsOf(join(root, ".git", "objects")).filter((path) => path !== worktree);
    return folders.some((path) => isInside(path, worktree) && isNamed(path));
  });
}

export const mayDropLogs = (text: string): boolean => /\breflog\s+(expire|delete|drop)\b/.test(text);
