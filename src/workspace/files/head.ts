import { hasRepository } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { gitAsker } from "./ask-git.js";

/** Such as "main at 1a2b3c4d". Undefined outside git, and before the first commit. */
export async function headOf(root: string, query: GitQuery | undefined): Promise<string | undefined> {
  if (!query || !hasRepository(root)) return undefined;
  const args = ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"];
  const answer = await gitAsker(query)(root, args).catch(ignoring("reading HEAD"));
  if (!answer) return undefined;
  const [commit = "", ref = ""] = answer.toString().split("\n");
  const branch = ref === "HEAD" ? "" : `${ref.replace(/^refs\/heads\//, "")} at `;
  return branch + commit.slice(0, 8);
}
