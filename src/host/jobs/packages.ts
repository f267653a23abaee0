// What `scripts.install` has installed, for a script's own imports.
import { entryAt } from "../../jobs/disk.js";
import { scriptsOf } from "../../jobs/scripts/project.js";
import { jobDeclares } from "../../jobs/scripts/resolve.js";
import type { Scope } from "../scope.js";

export interface JobPackages {
  /** Where to resolve from. */
  root: string;
  /** Its node_modules. */
  folder: string;
  /** Each install replaces the folder, and so changes this. */
  stamp: string | undefined;
  declares(specifier: string): boolean;
}

export function jobPackages({ site, session }: Scope): JobPackages | undefined {
  const job = site.jobs.peek(session);
  if (!job) return undefined;
  const { root, packages } = scriptsOf(job);
  if (!entryAt(root)?.isDirectory()) return undefined;
  const stat = entryAt(packages);
  const stamp = stat && `${stat.ino} ${stat.ctimeMs}`;
  return { root, folder: packages, stamp, declares: (specifier) => jobDeclares(job, specifier) };
}
