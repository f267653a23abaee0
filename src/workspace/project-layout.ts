// The project's layout: from a path as a script gives it to the place on the host that it means.

import { join } from "node:path";
import { lstatOrNothing } from "../core/files.js";
import { isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import type { Access } from "../policy/access.js";
import { unconfinedSetup } from "../sandbox/command-setup.js";
import type { SandboxPlan } from "../sandbox/plan.js";
import { whyStayInside } from "../sandbox/way-out.js";
import type { FileView } from "./change-set/walk.js";
import { onDisk } from "./change-set/walk.js";
import type { CommandGuard } from "./guarded/command-guard.js";
import type { Layout } from "./layout.js";
import { seenInPlace } from "./layout.js";
import { absolutePath, refuseRecords, resolveLinks } from "./links.js";
import type { Recorder } from "./recorder.js";

export interface ProjectView {
  project: Project;
  sandbox: SandboxPlan;
  access: Access;
  recorder: Recorder;
  commandGuard: CommandGuard;
  tmp: string;
  hasMounts: boolean;
  /** A change was meant for a real folder in /tmp, and goes to the scratch folder. */
  onRedirect?(path: string, real: string): void;
  /** Has the links that pending changes have made or removed. */
  files?: FileView;
}

const isInRealFolder = (inTmp: string): boolean => lstatOrNothing(inTmp.split("/", 3).join("/")) !== undefined;

/** Gives a path as a command with mounts means it, to which /tmp is `tmp`. `others` stay what they are. */
export function scratchMapping(
  { project, sandbox, tmp, hasMounts }: Omit<ProjectView, "access" | "recorder" | "commandGuard">,
  others: string[] = [],
): (path: string) => string {
  const { allowRead, allowWrite } = sandbox.allowances;
  const shared = [project.worktree, tmp, ...others, ...allowRead, ...allowWrite];
  return (path) => {
    if (!hasMounts || !isInside(path, "/tmp")) return path;
    const isShared = shared.some((folder) => isInside(path, folder) || (path !== "/tmp" && isInside(folder, path)));
    return isShared ? path : join(tmp, path.slice("/tmp".length));
  };
}

export function projectLayout({
  project,
  sandbox,
  access,
  recorder,
  commandGuard,
  tmp,
  hasMounts,
  files = onDisk,
  onRedirect,
}: ProjectView): Layout {
  const { directory, worktree } = project;
  const inScratch = scratchMapping({ project, sandbox, tmp, hasMounts });
  return {
    ...seenInPlace,
    locate(path, intent, follow) {
      const named = files.spelled(absolutePath(path, directory));
      let real = inScratch(resolveLinks(named, follow, (part) => files.at(inScratch(part))));
      if (intent === "read" && inScratch(named) !== named && !lstatOrNothing(real) && lstatOrNothing(named)) {
        real = resolveLinks(named, follow, (same) => same);
      }
      if (intent === "change" && inScratch(named) !== named && isInRealFolder(named)) onRedirect?.(named, real);
      if (real !== named) real = files.spelled(real);
      refuseRecords(project, real);
      const alias = isInside(named, worktree) && !isInside(named, tmp) ? named : undefined;
      if (isInside(real, tmp)) return { given: path, real, zone: "scratch", root: tmp };
      if (isInside(real, worktree)) return { given: path, real, named: alias, zone: "project", root: worktree };
      return { given: path, real, named: named === real ? alias : named, zone: "outside", root: real };
    },
    commandPlace: (cwd) => ({
      key: "",
      setup: () => sandbox.forCommands(tmp, access.writableFolders()),
      cwd: cwd?.real ?? directory,
      async before(signal, command) {
        await recorder.forCommands.beforeCommand(signal, { text: command, cwd: cwd?.real ?? directory });
        await commandGuard.beforeCommand();
      },
      onStart(text, cwd) {
        commandGuard.onStart({ text, cwd });
        return recorder.forCommands.logCommand({ text, cwd });
      },
      around: (_, run) => recorder.aroundCommand(run),
      after: () => commandGuard.afterCommand(),
      worktree,
      wayOut: {
        setup: async () => unconfinedSetup(tmp, project),
        closedBecause: whyStayInside(sandbox.options, !access.writableFolders().includes(worktree)),
      },
    }),
  };
}
