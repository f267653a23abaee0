// Asks git about paths that it cannot find on the disk, under rules that may not be there either.

import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { lstatOrNothing, makePrivateFolder } from "../../core/files.js";
import { isInside, relativeTo } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { inSlices, mapInSlices, yieldIfDue } from "../../core/queues.js";
import { recordsOf } from "./ask-git.js";
import type { IndexGit } from "./index-git.js";

export interface Candidate {
  path: string;
  isFolder: boolean;
}

/** Gives the bytes that the `.gitignore` at this path is to have. */
export type RulesAt = (path: string) => Promise<Buffer | undefined> | Buffer | undefined;

/** Git reads rules, and tells a folder from a file, only in a work tree. This makes one that has nothing else. */
async function layOut(workTree: string, top: string, candidates: Candidate[], rulesAt: RulesAt): Promise<void> {
  const inWorkTree = (path: string): string => join(workTree, relativeTo(top, path));
  const parents = new Set<string>();
  await inSlices(candidates, ({ path, isFolder }) => {
    if (isFolder) mkdirSync(inWorkTree(path), { recursive: true });
    for (let up = dirname(path); isInside(up, top) && !parents.has(up); up = dirname(up)) parents.add(up);
  });
  for (const folder of parents) {
    const path = join(folder, ".gitignore");
    const rules = await rulesAt(path);
    if (rules && !lstatOrNothing(inWorkTree(path))) {
      mkdirSync(inWorkTree(folder), { recursive: true });
      writeFileSync(inWorkTree(path), rules);
    }
    await yieldIfDue();
  }
}

/** The paths of the candidates that an ignore rule matches, tracked or not. `top` is the root of their repository. */
export async function checkIgnore(
  git: IndexGit,
  top: string,
  candidates: Candidate[],
  rulesAt: RulesAt,
): Promise<Set<string>> {
  const { project, layout, query } = git.setting;
  const ignored = new Set<string>();
  if (!query || candidates.length === 0) return ignored;
  makePrivateFolder(project.caches);
  const workTree = mkdtempSync(join(project.caches, "rules-"));
  try {
    await layOut(workTree, top, candidates, rulesAt);
    const isRepository = hasRepository(top);
    const ask = git.asker([workTree, git.emptyRepository]);
    const cwd = isRepository ? top : workTree;
    const repository = [`--git-dir=${isRepository ? ".git" : git.emptyRepository}`, `--work-tree=${workTree}`];

    // Git would look for a list with a relative path in the wrong work tree.
    const setting = await ask(cwd, [...repository, "config", "-z", "--path", "core.excludesFile"], undefined, 1);
    const [list] = recordsOf(setting);
    const ownList = list ? ["-c", `core.excludesFile=${resolve(layout.innerPath(top), list)}`] : [];

    const names = await mapInSlices(candidates, ({ path }) => `./${relativeTo(top, path)}\0`);
    const check = ["check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"];
    // There are four records for each: the rule's file, its line, the rule, and the path.
    const records = recordsOf(await ask(cwd, [...repository, ...ownList, ...check], names.join(""), 1));
    for (const [index, { path }] of candidates.entries()) {
      const rule = records[4 * index + 2];
      if (rule && !rule.startsWith("!")) ignored.add(path);
    }
    return ignored;
  } finally {
    await rm(workTree, { recursive: true, force: true });
  }
}
