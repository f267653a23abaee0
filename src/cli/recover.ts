// What `history` and `undo` share.
import type { Project } from "../core/project.js";
import { openProject } from "../core/project.js";
import type { CurrentGit } from "../workspace/git-state/state.js";
import { currentGit } from "../workspace/git-state/state.js";
import { abandonedRunIds } from "../workspace/journal/recover.js";
import { mendingNotes } from "../workspace/notes.js";
import { Writer } from "../workspace/writer/client.js";
import { print } from "./print.js";
import { ownCommand } from "./this-copy.js";

export const undoCall = (runId: string): string => `${ownCommand()} undo ${runId}`;

export function gitOf(project: Project): CurrentGit {
  return currentGit(project, async () => {
    const { SandboxPlan } = await import("../sandbox/plan.js");
    return new SandboxPlan(project).forGitQueries();
  });
}

/** The project, once the runs that were cut short in it have been recovered. */
export async function recoveredProject(folder: string): Promise<Project> {
  const project = openProject(folder);
  if (abandonedRunIds(project).length === 0) return project;
  const writer = new Writer(project);
  const { recovered } = await writer.recover({}).finally(() => writer.dispose());
  for (const run of recovered) for (const note of mendingNotes({ project, undoCall }, run)) print(note);
  return project;
}
