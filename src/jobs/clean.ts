import { rmSync } from "node:fs";
import { join } from "node:path";
import { jobsFolder } from "../core/project.js";
import { namesIn } from "./disk.js";
import { type Job, type JobsProject, linkSchema, linksFolder, withJobsLocked } from "./job.js";
import { readRecords } from "./records.js";
import type { Services } from "./services/services.js";
import { discardedPrefix, removeTree, setAside } from "./trees.js";

/** Stops the job's services, then removes its files and its records. False if `isFree` said no. */
export async function removeJob(
  home: JobsProject,
  job: Job,
  isFree: () => boolean,
  services: Services,
): Promise<boolean> {
  if (!isFree()) return false;
  await services.stopAll(job);
  const aside = await withJobsLocked(home, () => {
    // A session may have come back to it while the services stopped.
    if (!isFree()) return undefined;
    const moved = setAside(job.folder);
    rmSync(job.records, { recursive: true, force: true });
    for (const link of readRecords(linksFolder(home), linkSchema))
      if (link.job === job.name) rmSync(link.file, { force: true });
    return moved;
  });
  if (aside) await removeTree(aside);
  return aside !== undefined;
}

/** Finishes removals that were cut short. */
export async function removeDiscarded(home: JobsProject): Promise<void> {
  const folder = jobsFolder(home);
  for (const name of namesIn(folder)) if (name.startsWith(discardedPrefix)) await removeTree(join(folder, name));
}
