// The repository's own settings as items, and which changes to them are a run's.

import type { Git } from "../files/ask-git.js";
import { runsProgram, settingsIn } from "../guarded/git-settings.js";
import type { GitChange, GitItems } from "./change.js";
import { branchOfSetting, configPrefix } from "./change.js";

/** These say how the repository is stored, which no undo changes. */
const formatKey = /^(core\.repositoryformatversion|extensions\..+|remote\..+\.promisor)$/;
const upstreamKey = /^config\/branch\..+\.(remote|merge)$/;

export const valuesOf = (value: string | null): string[] => JSON.parse(value ?? "[]");

export async function readSettings(git: Git): Promise<GitItems> {
  // Unlike --list, this does not fail where the file is missing.
  const settings = settingsIn(await git(["config", "--local", "-z", "--get-regexp", "."], undefined, 1));
  return new Map(Array.from(settings, ([key, values]) => [configPrefix + key, JSON.stringify(values)]));
}

/**
 * Guarded settings never count. The others do where one was removed or overwritten, or with a branch that comes or
 * goes. So neither `git push -u` nor an install that adds a setting is a change.
 */
export function leaveOutSettings(change: GitChange): void {
  const settings = [...change].filter(([key]) => key.startsWith(configPrefix));
  let isAnyLost = false;
  for (const [key, [before, after]] of settings) {
    const name = key.slice(configPrefix.length);
    const isGuarded = [before, after].flatMap(valuesOf).some((value) => runsProgram(name, value));
    if (isGuarded || formatKey.test(name)) change.delete(key);
    else if (before !== null && (after === null || !upstreamKey.test(key))) isAnyLost = true;
  }
  if (isAnyLost) return;
  for (const [key] of settings) {
    if (!change.get(branchOfSetting(key) ?? "")?.includes(null)) change.delete(key);
  }
}
