// Takes back a call's change that a kill has cut short, so that it is all or none. Call it with the project's lock held.

import { ignoring } from "../../core/trace.js";
import { applyWhatIsPossible } from "../change-set/apply.js";
import { inspectQuietly } from "../change-set/entry.js";
import { planTakeBack } from "../change-set/take-back.js";
import { Authorship } from "../commands/authorship.js";
import type { Sample } from "../sample.js";
import { sampleOf } from "../sample.js";
import type { Journal } from "./journal.js";
import { Journaler } from "./journaler.js";
import type { NetChange } from "./net-changes.js";
import type { Overwritten } from "./seal.js";
import { keepOverwritten, listedPaths } from "./seal.js";

export interface TakenBack {
  restored: number;
  /** They keep their part of the change, as when someone has changed them since. */
  left: Sample;
  /** The run that has the bytes which were taken out. */
  keptAs?: string;
}

export async function takeBackInterruptedChange(journal: Journal): Promise<TakenBack | undefined> {
  const netChanges = journal.openChange?.netChanges;
  if (!netChanges) return undefined;
  const listed = new Set(listedPaths(netChanges));
  const plan = await planTakeBack(netChanges, journal, {});

  const overwritten: Overwritten[] = [];
  for (const path of plan.restored) {
    const { before, after, movedFrom } = netChanges.get(path) as NetChange;
    if (after.kind !== "file" || movedFrom !== undefined) continue;
    overwritten.push({ path, load: () => inspectQuietly(path), after: before });
  }
  // These bytes are the run's own, so they go even if there is no room to keep them.
  const keeping = overwritten.length > 0 ? keepOverwritten(journal, "recovery", overwritten) : undefined;
  const keptAs = await keeping?.catch(ignoring("keeping what a recovery overwrites"));

  const authorship = new Authorship(journal.project, journal.runId, Date.now());
  const journaler = new Journaler(journal, authorship, { hadCommands: false, takesBack: "rollback" });
  const failed = await applyWhatIsPossible(plan.changes, { journaler, betweenFiles() {} });
  // The run may go on, and its transaction must then know what these paths hold.
  for (const path of plan.restored) if (journal.transaction?.has(path)) journal.correct(path, inspectQuietly(path));

  const left = sampleOf([...plan.left.keys(), ...failed.keys()].filter((path) => listed.has(path)));
  const restored = [...plan.restored].filter((path) => listed.has(path) && !failed.has(path)).length;
  journal.endChange({ isMade: false, left });
  return restored + left.total > 0 ? { restored, left, keptAs } : undefined;
}
