// Where a dependency is, as Node would find it from the scripts' folder.

import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import valid from "semver/functions/valid.js";
import { realOrNothing } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { jobsFolder } from "../../core/project.js";
import { readObject } from "../disk.js";
import type { Job, JobsProject } from "../job.js";
import { jobLimits } from "../limits.js";
import { declares, isTag, type Manifest } from "./manifest.js";
import { type ScriptsProject, scriptsOf } from "./project.js";

export interface Dependency {
  name: string;
  requestedRange: string;
  source: "local" | "inherited";
  version: string;
  path: string;
  workspace?: string;
}

/** The version of the package in `folder`, a path with no link in it. */
export function versionAt(folder: string): string | undefined {
  const version = readObject<Manifest>(join(folder, "package.json"), jobLimits.manifestBytes)?.version;
  return typeof version === "string" && valid(version) ? version : undefined;
}

export function localDependency({ packages }: ScriptsProject, name: string, spec: string): Dependency | undefined {
  const path = join(packages, name);
  const version = versionAt(path);
  return version ? { name, requestedRange: spec, source: "local", version, path } : undefined;
}

/** Only the nearest copy counts, because it hides the others. A tag is never inherited: only the registry knows its version. */
export function inheritedDependency(
  home: JobsProject,
  { root }: ScriptsProject,
  name: string,
  spec: string,
): Dependency | undefined {
  if (isTag(spec)) return undefined;
  for (let workspace = dirname(root); ; workspace = dirname(workspace)) {
    const packages = join(workspace, "node_modules");
    const path = join(packages, name);
    if (existsSync(path)) {
      // pnpm and workspaces link their packages. A link counts where a confined script could follow it too.
      const real = realOrNothing(path) ?? "";
      const realPackages = realOrNothing(packages) ?? "";
      const isInSight =
        isInside(real, home.worktree) || (realPackages.endsWith(`${sep}node_modules`) && isInside(real, realPackages));
      const version = isInSight && !isInside(path, jobsFolder(home)) ? versionAt(real) : undefined;
      if (!version || !satisfies(version, spec)) return undefined;
      return { name, requestedRange: spec, source: "inherited", version, path, workspace };
    }
    if (dirname(workspace) === workspace) return undefined;
  }
}

/** Whether the job's package.json names the package that `specifier` is in. */
export function jobDeclares(job: Job, specifier: string): boolean {
  const manifest = readObject<Manifest>(scriptsOf(job).manifest, jobLimits.manifestBytes);
  return manifest !== undefined && declares(manifest, /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? "");
}
