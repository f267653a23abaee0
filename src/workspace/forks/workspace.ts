// What a call uses in a fork in place of the project's own: its workspace, and the rules as they apply there.

import { CodeModeError } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { mapInSlices } from "../../core/queues.js";
import { Access } from "../../policy/access.js";
import type { Commands } from "../../sandbox/commands.js";
import type { Proposal } from "../change-set/proposals.js";
import type { Envelope, Proposed } from "../recorder.js";
import type { WorkspaceServices } from "../workspace.js";
import { Workspace } from "../workspace.js";
import type { OpenFork } from "./forks.js";
import type { ForkSetting } from "./layout.js";
import { forkLayout, pathInFork } from "./layout.js";
import type { ForkTree } from "./tree.js";
import { onHost, unmirrored } from "./tree.js";

/** The rules know a fork's file by the project's name for it. */
class ForkAccess extends Access {
  constructor(
    private readonly tree: ForkTree,
    { project, access }: ForkSetting,
  ) {
    super(access.gate, project, access.patternRoot);
  }

  override patternOf(path: string): string {
    return super.patternOf(unmirrored(this.tree, path));
  }
}

/** Nothing in a fork is journalled. */
function unrecorded(proposal: Proposal): Proposal {
  if (proposal.kind === "member") return proposal;
  if (proposal.kind === "move") return { ...proposal, isScratch: true, from: { ...proposal.from, isScratch: true } };
  return { ...proposal, isScratch: true };
}

const moved = (project: Project, to: (path: string) => string): Project => ({
  ...project,
  directory: to(project.directory),
  worktree: to(project.worktree),
});

export interface ForkServicesSetting extends ForkSetting, WorkspaceServices {
  commands: Commands;
  /** Whether this is a run with someone to ask, whose edits share a prompt. */
  asksLater: boolean;
}

export function forkServices(
  fork: OpenFork,
  setting: ForkServicesSetting,
): { workspace: Workspace; access: Access; project: Project } {
  const { tree } = fork;
  const { project, access, writer, recorder, commands, asksLater, note } = setting;
  const layout = forkLayout(fork, setting);

  function asInProject(target: Target): Target {
    return { ...target, real: unmirrored(tree, target.real) };
  }

  function refuseOutside(target: Target): Target {
    if (target.zone !== "outside") return asInProject(target);
    const message = `${target.given} lies outside the project, where a fork cannot change anything.`;
    throw new CodeModeError("UNSUPPORTED", message, "Change it outside the fork, or use tmp.");
  }

  async function apply({ proposals, data, ...paths }: Proposed, { signal }: Envelope): Promise<string | undefined> {
    const targets = await mapInSlices(paths.targets, refuseOutside, signal);
    const sources = await mapInSlices(paths.sources ?? [], asInProject, signal);
    const patternRoot = onHost(tree, access.patternRoot);
    const preview = async (): Promise<string> =>
      (await writer.preview({ proposals, data, patternRoot }, { signal })).diff;
    const make = async (): Promise<string | undefined> => {
      const scratch = await mapInSlices(proposals, unrecorded, signal);
      const firstFolder = await recorder.apply({ proposals: scratch, data, targets: [] }, { signal });
      return firstFolder && layout.innerPath(firstFolder);
    };
    // Under narrower rules, an allowed command such as `npm test` would run whatever was written.
    const judged = access.runsAnyCommand ? [] : targets;
    if (!asksLater) return access.edit(judged, preview, sources).then(make);
    if (!(await access.editLater(judged, sources))) return make();
    return fork.unasked.add({ targets, preview, isWatched: () => commands.hasProcesses(tree.folder) }, access, make);
  }

  const onDisk = moved(project, (path) => onHost(tree, path));
  return {
    workspace: new Workspace(layout, {
      project: onDisk,
      writer,
      recorder: { apply, whileStill: (work) => work(), onDisk: (work) => work() },
      note,
    }),
    access: new ForkAccess(tree, setting),
    project: moved(project, (path) => pathInFork(fork, path)),
  };
}
