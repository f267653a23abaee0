import { readdirSync } from "node:fs";
import { join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { outerGitFolders, type Project } from "../../core/project.js";
import { inspectQuietly } from "../change-set/entry.js";

/** The repository's files that can make the user's own git run a program, each with what it holds. */
export function gitSettings(project: Project): Map<string, string> {
  const dotGit = join(project.worktree, ".git");
  const outer = outerGitFolders(project);
  const paths = [...new Set(outer ? [outer.own, outer.common] : [dotGit])].flatMap((folder) => {
    const hooks = join(folder, "hooks");
    const names = lstatOrNothing(hooks)?.isDirectory()
      ? readdirSync(hooks).filter((name) => !name.endsWith(".sample"))
      : [];
    return [
      ...["config", "config.worktree", "commondir", "hooks"].map((name) => join(folder, name)),
      ...names.map((name) => join(hooks, name)),
    ];
  });
  const present = [dotGit, ...paths].filter((path) => lstatOrNothing(path)?.isDirectory() === false);
  return new Map(present.map((path) => [path, JSON.stringify(inspectQuietly(path).entry)]));
}

export function changedSettings(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
}
