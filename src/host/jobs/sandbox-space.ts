// From a path inside a named sandbox to the place on the host that it means.
import { join, resolve } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { isInside } from "../../core/paths.js";
import { identityOf } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { jobsFolder } from "../../jobs/job.js";
import { type NamedSandbox, writableFolders } from "../../jobs/sandboxes/store.js";
import { refuseRecords, resolveLinks, type Space } from "../files/space.js";

const workspace = "/workspace";

export interface SandboxSpace extends Space {
  /** The path as the sandbox's own commands name it, with links resolved. */
  inside(path: string): string;
}

export function refuseJobs(project: Project, real: string): void {
  if (!isInside(real, jobsFolder(project))) return;
  throw new CodeModeError("DENIED", ".agents/jobs is out of a sandbox's reach.", "Name a place as { sandbox, path }.");
}

export function sandboxSpace(project: Project, box: NamedSandbox): SandboxSpace {
  const roots = new Map(writableFolders.map((name) => [`/${name}`, join(box.folder, name)]));
  roots.set(workspace, project.worktree);
  const topOf = (path: string): string => `/${path.split("/")[1]}`;
  const toHost = (path: string): string | undefined => {
    const root = roots.get(topOf(path));
    return root && root + path.slice(topOf(path).length);
  };
  const absolute = (path: string): string => resolve("/sandbox", path.replace(/^~\//, "/home/"));
  return {
    inside: (path) => resolveLinks(absolute(path), true, toHost),
    locate(path, intent, follow) {
      const named = absolute(path);
      const inner = resolveLinks(named, follow, toHost);
      const [real, root] = [toHost(inner), roots.get(topOf(inner))];
      // A link to /tmp that was copied in means the machine's, and must not pass for one to the sandbox's own.
      if (!real || !root || (topOf(inner) === "/tmp" && topOf(named) !== "/tmp")) {
        const how = inner === named ? "is" : "leads through a symbolic link to a place";
        throw new CodeModeError(
          "DENIED",
          `${path} ${how} outside the sandbox.`,
          "It has /sandbox, /home, /tmp and /workspace.",
        );
      }
      if (topOf(inner) !== workspace) return { real, zone: "scratch", root, identity: identityOf(root) };
      if (intent === "change")
        throw new CodeModeError(
          "EROFS",
          "/workspace is read-only.",
          "sandbox.copy() brings a file back to the project.",
        );
      refuseRecords(project, real);
      refuseJobs(project, real);
      return { real, named: topOf(named) === workspace ? toHost(named) : undefined, zone: "project", root };
    },
  };
}
