// Builds what one run, or one `createSdk`, gives its handlers.

import { join } from "node:path";
import { Access } from "../policy/access.js";
import type { Authority } from "../policy/authority.js";
import type { PromptListener } from "../policy/gate.js";
import { Gate } from "../policy/gate.js";
import { Commands, type CommandsOwner, type ExtraTime } from "../sandbox/commands.js";
import type { Enforcer } from "../sandbox/enforcer.js";
import { SubAgents, type SubAgentsSetup } from "../sdk/agent/sub-agents.js";
import type { Call } from "../sdk/handler.js";
import type { HostServers } from "../sdk/tools/source.js";
import { RunForks } from "../workspace/forks/session-forks.js";
import { CommandGuard } from "../workspace/guarded/command-guard.js";
import { PendingTree, pendingFolders } from "../workspace/pending/tree.js";
import type { Asking } from "../workspace/pending/workspace.js";
import { PendingWorkspace } from "../workspace/pending/workspace.js";
import { ProjectWorkspace } from "../workspace/project.js";
import { type ProjectView, projectLayout } from "../workspace/project-layout.js";
import type { RecorderSetup } from "../workspace/recorder.js";
import { Recorder } from "../workspace/recorder.js";
import type { Envelope } from "../workspace/workspace.js";
import { askingInTurn, mayAskAboutEdits } from "./asking.js";
import { KeptChanges } from "./kept-changes.js";
import { Masks } from "./masks/masks.js";
import type { OpenProject } from "./open-project.js";
import type { SessionBasics } from "./scratch.js";

/** What only a run has. Without it, as in `createSdk`, each change is an undo step of its own. */
export interface RunControl extends PromptListener, Omit<Asking, "access"> {
  runId: string;
  description?: string;
  isWatched?: boolean;
  remainingMs(): number;
  extraTime(): ExtraTime | undefined;
  /** It can still change after the script has ended, if the pending changes are refused. */
  status(): string;
}

export interface ServicesSetup extends Pick<RecorderSetup, "note" | "warn" | "undoCall">, Pick<Call, "lspSetting"> {
  session: SessionBasics;
  authority: Authority;
  servers?: HostServers;
  agents?: SubAgentsSetup;
  /** Its path, where the calls are confined. */
  enforcer: Enforcer | undefined;
  run?: RunControl;
  onObstacle?: CommandsOwner["onObstacle"];
  onRedirect?: ProjectView["onRedirect"];
}

/** What each handler is given, beside its envelope. */
export type Services = Omit<Call, keyof Envelope> & { masks: Masks };

export interface OpenServices {
  services: Services;
  recorder: Recorder;
  commandGuard: CommandGuard;
  /** The run's workspace, where `edit` can ask. */
  pending?: PendingWorkspace;
  forks: RunForks;
  kept: KeptChanges;
}

/** `ending` aborts when the run ends, and `asking` once nobody is to be asked on behalf of its calls. */
export function openServices(
  opened: OpenProject,
  setup: ServicesSetup,
  { ending, asking }: Record<"ending" | "asking", AbortSignal>,
): OpenServices {
  const { project, sandbox, writer, jobs, languageServers, databases, guarded } = opened;
  const { session, servers, lspSetting, enforcer, run, note, warn, undoCall, onObstacle, onRedirect } = setup;
  const authority = askingInTurn(setup.authority);
  const disk = { ...project, writable: sandbox.allowances.allowWrite };
  const accessUntil = (signal: AbortSignal): Access =>
    new Access(
      new Gate(authority, disk, session.granted, signal, run),
      project,
      authority.patternRoot ?? project.worktree,
    );
  const access = accessUntil(asking);
  const commands = new Commands({
    signal: ending,
    memoryMb: opened.commandMemoryMb,
    remainingMs: run?.remainingMs,
    extraTime: run?.extraTime,
    isWatched: run?.isWatched,
    note,
    onObstacle,
  });
  const recorder = new Recorder({
    project,
    writer,
    access,
    guarded,
    run,
    signal: ending,
    note,
    warn,
    undoCall,
    sessionID: session.id,
    gitQuery: () => sandbox.forGitQueries(),
    isCommandRunning: async () => !(await commands.areDone()),
    hasEndedStrays: () => commands.hasEndedStrays,
  });
  const commandGuard = new CommandGuard({
    guarded,
    access: accessUntil(run?.cancelled ?? ending),
    warn,
    areCommandsDone: () => commands.areDone(),
    watchingGit: (work) => recorder.forCommands.watchingGit(work),
    asCommand: (paths, work) => recorder.forCommands.asCommand(paths, work),
  });

  const kept = new KeptChanges();
  const shared = { project, sandbox, writer, access, recorder, guarded, note, onKept: run && kept.add.bind(kept) };
  const tree =
    run && mayAskAboutEdits(authority)
      ? new PendingTree(join(pendingFolders(project), run.runId), project.ignoresCase)
      : undefined;
  const layout = projectLayout({
    ...shared,
    commandGuard,
    tmp: session.tmp,
    hasMounts: enforcer?.hasMounts === true,
    files: tree,
    onRedirect,
  });
  const onDisk = new ProjectWorkspace(layout, shared);
  const pending =
    run && tree && new PendingWorkspace(onDisk, shared, tree, { ...run, access: accessUntil(run.cancelled) });
  const workspace = pending ?? onDisk;
  const forks = new RunForks(opened.forks, {
    ...shared,
    workspace,
    commands,
    sessionID: session.id,
    sessionTmp: session.tmp,
    asksLater: pending !== undefined,
    endServers: (key) => languageServers.endAll({ workspace: key }),
  });

  const services: Services = {
    project,
    workspace,
    session,
    access,
    commands,
    sandbox,
    enforcer,
    jobs,
    forks,
    tools: servers ? opened.tools.withServers(servers) : opened.tools,
    languageServers,
    lspSetting,
    remainingMs: run?.remainingMs,
    databases,
    masks: new Masks(opened, access),
    images: [],
    agents: new SubAgents(setup.agents),
    isRun: run !== undefined,
    note,
  };
  return { services, recorder, commandGuard, pending, forks, kept };
}
