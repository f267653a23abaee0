import { join } from "node:path";
import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import type { GitStatus } from "./contract.js";

export const statusArguments = ["status", "--porcelain=v2", "--branch", "--untracked-files=all", "-z"];

/** How many fields come before the path in each kind of record. */
const fields: Record<string, number> = { "1": 8, "2": 9, u: 10, "?": 1 };

/** simple-git's own reader trims names. `output` is undefined outside a repository. */
export function parseStatus(project: Project, output?: string): GitStatus {
  const name = (path: string): string => shownPath(project, join(project.worktree, path));
  const lists = { staged: [], modified: [], untracked: [], deleted: [], conflicted: [], renamed: [] };
  const status: GitStatus = {
    isGitRepo: output !== undefined,
    branch: null,
    isClean: true,
    ahead: 0,
    behind: 0,
    ...lists,
  };
  const records = output?.split("\0").slice(0, -1) ?? [];
  for (let index = 0; index < records.length; index++) {
    const words = records[index]?.split(" ") ?? [];
    const [kind = "", code = "", first = "", second = ""] = words;
    if (kind === "#") {
      if (code === "branch.head" && first !== "(detached)") status.branch = first;
      if (code === "branch.ab") [status.ahead, status.behind] = [Number(first), Math.abs(Number(second))];
      continue;
    }
    const path = name(words.slice(fields[kind]).join(" "));
    status.isClean = false;
    if (kind === "?" || kind === "u") {
      status[kind === "u" ? "conflicted" : "untracked"].push(path);
      continue;
    }
    const from = kind === "2" ? records[++index] : undefined;
    if (from && code.includes("R")) status.renamed.push({ from: name(from), to: path });
    if (code[0] !== ".") status.staged.push(path);
    if (/[MT]/.test(code)) status.modified.push(path);
    if (code.includes("D")) status.deleted.push(path);
  }
  return status;
}
