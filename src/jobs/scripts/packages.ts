// What `scripts.install` has installed, for a script's own imports.

import { stampOf } from "../../core/files.js";
import { entryAt } from "../disk.js";
import type { Job } from "../job.js";
import { scriptsOf } from "./project.js";
import { jobDeclares } from "./resolve.js";

export interface JobPackages {
  /** Where to resolve from. */
  root: string;
  /** Its node_modules. */
  folder: string;
  /** Each install replaces the folder, and so changes this. */
  stamp: string | undefined;
  declares(specifier: string): boolean;
}

export function jobPackages(job: Job | undefined): JobPackages | undefined {
  if (!job) return undefined;
  const { root, packages } = scriptsOf(job);
  if (!entryAt(root)?.isDirectory()) return undefined;
  const stat = entryAt(packages);
  const stamp = stat && stampOf(stat);
  return { root, folder: packages, stamp, declares: (specifier) => jobDeclares(job, specifier) };
}
