// Removes a project's runs once their files are old. It needs only the records, so the project itself may be long gone.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { lstatOrNothing, namesOf } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { isRunning } from "../../core/liveness.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import { madeEnding } from "../git-state/made.js";
import { repositoriesEnding } from "../git-state/repository-copies.js";
import { isKnownFormat } from "./format.js";
import { headerOf, runsFolder } from "./journal.js";
import { removedEnding } from "./removed-files.js";
import { setAsideEnding } from "./set-aside.js";

type Records = Pick<Project, "records">;

/** In the order of their removal. Without its summary a journal would pass for a run that was cut short. */
const endings = [setAsideEnding, repositoriesEnding, madeEnding, removedEnding, ".journal", ".spent", ".open", ".json"];
const runId = /^[0-9a-z]{10}[0-9a-f]{4}$/;

/** False for a newer format's, for one that is going on, and for what is no record of a run at all. */
function isRemovable(base: string): boolean {
  const header = headerOf(`${base}.journal`) ?? headerOf(`${base}.spent`);
  if (lstatOrNothing(`${base}.json`)) {
    const summary = attempt("reading a summary", () => JSON.parse(readFileSync(`${base}.json`, "utf8")));
    return isKnownFormat((summary ?? header)?.format);
  }
  // A kill can leave a run's first files without a header, and an earlier release removes a run but not what it set aside.
  if (!header) return true;
  return isKnownFormat(header.format) && !(lstatOrNothing(`${base}.open`) && isRunning(header.owner));
}

/** Removes all of one run's records, if they are ours to remove. */
export function removeRun(project: Records, id: string): boolean {
  const base = join(runsFolder(project), id);
  if (!isRemovable(base)) return false;
  for (const ending of endings) rmSync(base + ending, { recursive: true, force: true });
  return true;
}

/** Resolves to whether it has removed any. */
export async function expireRuns(project: Records): Promise<boolean> {
  const folder = runsFolder(project);
  const ids = new Set(namesOf(folder).map((name) => name.slice(0, name.lastIndexOf("."))));
  const oldest = Date.now() - limits.journalAgeMs;
  let hasRemoved = false;
  await inSlices(ids, (id) => {
    if (!runId.test(id)) return;
    const isRecent = (ending: string): boolean => (lstatOrNothing(join(folder, id + ending))?.mtimeMs ?? 0) > oldest;
    if (endings.findLast(isRecent)) return;
    if (attempt(`removing run ${id}`, () => removeRun(project, id))) hasRemoved = true;
  });
  return hasRemoved;
}
