// The repository's own settings as items, and which changes to them are a run's.

import type { Git } from "../files/ask-git.js";
import { settingsIn } from "../guarded/git-settings.js";
import type { GitChange, GitItems } from "./change.js";

/** A partial fetch or `git refs migrate` sets these. What that has stored stays, and cannot be read without them. */
const storageKey =
  /^config\/(extensions\.(partialclone|refstorage|objectformat)|remote\..+\.(promisor|partialclonefilter))$/;

export const valuesOf = (value: string | null): string[] => JSON.parse(value ?? "[]");

/** The file is "config", or else `path` is where it is. */
export async function readSettings(git: Git, file: string, path?: string): Promise<GitItems> {
  // Unlike --list, this does not fail where the file is missing.
  const listed = await git(["config", path ? `--file=${path}` : "--local", "-z", "--get-regexp", "."], undefined, 1);
  return new Map(Array.from(settingsIn(listed), ([key, values]) => [`${file}/${key}`, JSON.stringify(values)]));
}

export function leaveOutStorageSettings(change: GitChange): void {
  for (const [key, [before]] of change) {
    const isRemotesOwn = key.startsWith("config/remote.") && before !== null;
    if (!storageKey.test(key) || isRemotesOwn) continue;
    change.delete(key);
    change.delete("config/core.repositoryformatversion");
  }
}
