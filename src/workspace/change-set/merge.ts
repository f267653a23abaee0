// Merges the project's changes to a file with a fork's.

import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../core/limits.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { confine, runProgram } from "../../sandbox/launcher.js";
import { gitObjectsProfile } from "../../sandbox/profiles.js";
import type { Version } from "./entry.js";

export interface Merging {
  /** The fork's own, where the result is kept until it is applied. */
  folder: string;
  query?: GitQuery;
  signal: AbortSignal;
}

type Sides<T> = [project: T, base: T, fork: T];

/** The one change that the two sides made, if they made no more than one. */
function settled<T>([project, base, fork]: Sides<T>, isSame: (a: T, b: T) => boolean): T | undefined {
  if (isSame(project, base) || isSame(project, fork)) return fork;
  return isSame(fork, base) ? project : undefined;
}

async function mergeLines(sides: Sides<Buffer>, cwd: string, { query, signal }: Merging): Promise<Buffer | undefined> {
  if (!query) return undefined;
  const names = ["project", "base", "fork"];
  for (const [index, name] of names.entries()) writeFileSync(join(cwd, name), sides[index] as Buffer);
  const { exitCode, stdout, truncated } = await runProgram([...query.argv, "merge-file", "--stdout", ...names], {
    confinement: confine(query.confinement?.bwrap, () => gitObjectsProfile(cwd)),
    cwd,
    env: { ...query.env, GIT_CONFIG_GLOBAL: "/dev/null" },
    maxBytes: limits.fileBytes,
    signal,
  });
  // It also fails for a binary file.
  return exitCode === 0 && !truncated ? stdout : undefined;
}

/** Resolves to a file that holds the result and the mode that it is to have, unless the changes conflict. */
export async function mergeFile(
  sides: Sides<Version>,
  merging: Merging,
): Promise<{ file: string; mode: number } | undefined> {
  const files = sides.flatMap(({ entry, data }) => (entry.kind === "file" && data ? { data, mode: entry.mode } : []));
  if (files.length < sides.length) return undefined;
  const bytes = files.map(({ data }) => data) as Sides<Buffer>;
  const mode = settled(files.map((file) => file.mode) as Sides<number>, Object.is);
  if (mode === undefined) return undefined;
  const folder = mkdtempSync(join(merging.folder, "merge-"));
  const data = settled(bytes, (a, b) => a.equals(b)) ?? (await mergeLines(bytes, folder, merging));
  if (!data) return undefined;
  const file = join(folder, "result");
  writeFileSync(file, data);
  return { file, mode };
}
