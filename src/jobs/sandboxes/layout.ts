// A named sandbox as a workspace: from a path inside it to the place on the host that it means.

import { join, resolve } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { isInside } from "../../core/paths.js";
import { identityOf } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { jobsFolder } from "../../core/project.js";
import { spelled } from "../../core/spelling.js";
import type { Layout } from "../../workspace/layout.js";
import { seenInPlace } from "../../workspace/layout.js";
import { refuseRecords, resolveLinks } from "../../workspace/links.js";
import type { SandboxPermissions } from "./setup.js";
import { sandboxSetup } from "./setup.js";
import { type NamedSandbox, writableFolders } from "./store.js";

const workspace = "/workspace";

export function refuseJobs(project: Project, real: string): void {
  if (!isInside(real, jobsFolder(project))) return;
  throw new CodeModeError("DENIED", ".agents/jobs is out of a sandbox's reach.", "Name a place as { sandbox, path }.");
}

export function sandboxLayout(
  project: Project,
  box: NamedSandbox,
  permissions: SandboxPermissions,
  note: (text: string) => void,
): Layout {
  const roots = new Map(writableFolders.map((name) => [`/${name}`, join(box.folder, name)]));
  roots.set(workspace, project.worktree);
  const topOf = (path: string): string => `/${path.split("/")[1]}`;
  const toHost = (path: string): string | undefined => {
    const root = roots.get(topOf(path));
    return root && root + path.slice(topOf(path).length);
  };
  const absolute = (path: string): string => resolve("/sandbox", path.replace(/^~\//, "/home/"));
  return {
    ...seenInPlace,
    commandPlace(folder, command) {
      const cwd = resolveLinks(absolute(folder?.given ?? "."), true, toHost);
      if (!permissions.seesProject && `${cwd} ${command}`.includes(workspace))
        note("/workspace is empty for commands, because the rules restrict reading. sandbox.copy() brings files in.");
      return { key: box.folder, setup: async () => sandboxSetup(project, box, permissions), cwd };
    },
    locate(path, intent, follow) {
      const named = absolute(path);
      const inner = resolveLinks(named, follow, toHost);
      const [onHost, root] = [toHost(inner), roots.get(topOf(inner))];
      const real = onHost && spelled(onHost);
      // A link to /tmp that was copied in means the machine's, and must not pass for one to the sandbox's own.
      if (!real || !root || (topOf(inner) === "/tmp" && topOf(named) !== "/tmp")) {
        const how = inner === named ? "is" : "leads through a symbolic link to a place";
        throw new CodeModeError(
          "DENIED",
          `${path} ${how} outside the sandbox.`,
          "It has /sandbox, /home, /tmp and /workspace.",
        );
      }
      if (topOf(inner) !== workspace) return { given: path, real, zone: "scratch", root, identity: identityOf(root) };
      if (intent === "change")
        throw new CodeModeError(
          "EROFS",
          "/workspace is read-only.",
          "sandbox.copy() brings a file back to the project.",
        );
      refuseRecords(project, real);
      refuseJobs(project, real);
      return {
        given: path,
        real,
        named: topOf(named) === workspace ? toHost(named) : undefined,
        zone: "project",
        root,
      };
    },
  };
}

/** The project and `tmp` as one end of a copy, with no way out of them and none into a job. */
export function exchangeLayout(project: Project, layout: Layout): Layout {
  return {
    ...layout,
    locate(given, intent, follow) {
      const target = layout.locate(given, intent, follow);
      refuseJobs(project, target.real);
      if (target.zone !== "outside") return target;
      const how = target.named ? "leads through a symbolic link to a place" : "is";
      throw new CodeModeError(
        "DENIED",
        `${given} ${how} outside the project.`,
        "Bring it into tmp with fs.copy first.",
      );
    },
  };
}
