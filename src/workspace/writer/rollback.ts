// A rollback: a transaction's own writes are discarded, and anyone else's bytes are left or kept.

import { limits } from "../../core/limits.js";
import { ignoring } from "../../core/trace.js";
import type { Applying } from "../change-set/apply.js";
import { applyWhatIsPossible } from "../change-set/apply.js";
import type { Entry } from "../change-set/entry.js";
import { inspectQuietly, isSame, nothing } from "../change-set/entry.js";
import type { TakeBackPlan } from "../change-set/take-back.js";
import { planTakeBack } from "../change-set/take-back.js";
import type { Journal } from "../journal/journal.js";
import { costOf } from "../journal/journaler.js";
import type { NetChange, NetChanges } from "../journal/net-changes.js";
import type { OtherRuns } from "../journal/other-runs.js";
import type { Overwritten } from "../journal/seal.js";
import { keepOverwritten, listedPaths } from "../journal/seal.js";
import { sampleOf } from "../sample.js";
import type { RolledBack } from "./messages.js";

const hasContent = ({ kind }: Entry): boolean => kind === "file" || kind === "link";

/** The files in which the rollback would overwrite bytes that the transaction did not write. */
function overwrittenBy(plan: TakeBackPlan, netChanges: NetChanges, journal: Journal): Overwritten[] {
  // A path's first change has what it holds now.
  const present = new Map(plan.changes.toReversed().map(({ path, before }) => [path, before]));
  const overwritten: Overwritten[] = [];
  for (const path of plan.restored) {
    const { before, after, othersVersion, commandsVersion, movedFrom } = netChanges.get(path) as NetChange;
    if (movedFrom !== undefined) continue;
    const wanted = othersVersion ?? before;
    const now = present.get(path) ?? nothing;
    if (hasContent(now) && !isSame(now, after)) {
      overwritten.push({ path, load: () => inspectQuietly(path), after: wanted });
    } else if (commandsVersion && hasContent(commandsVersion) && !isSame(commandsVersion, wanted)) {
      overwritten.push({ path, load: () => journal.load(commandsVersion), after: wanted });
    }
  }
  return overwritten;
}

export async function rollBack(netChanges: NetChanges, otherRuns: OtherRuns, applying: Applying): Promise<RolledBack> {
  const { journal, context } = applying.journaler;
  if (context.hadCommands) otherRuns.refresh();
  let room = limits.journalRunBytes;
  // Where a command has run, a change that no other run has recorded is taken to be that command's.
  const mayOverwrite = (path: string, { time }: NetChange, now: Entry): boolean => {
    if (otherRuns.stepsOn(path, time).length > 0 || costOf(now) > room) return false;
    room -= costOf(now);
    return true;
  };
  let plan = await planTakeBack(netChanges, journal, context.hadCommands ? { mayOverwrite } : {});
  let overwritten = overwrittenBy(plan, netChanges, journal);
  const keptAs =
    overwritten.length > 0
      ? await keepOverwritten(journal, "rollback", overwritten).catch(ignoring("keeping what a rollback overwrites"))
      : undefined;
  if (overwritten.length > 0 && !keptAs) {
    // What could not be kept must not be overwritten, so the plan is made again without it.
    for (const { path } of overwritten)
      (netChanges.get(path) as NetChange).lost = "its present bytes could not be kept";
    plan = await planTakeBack(netChanges, journal, {});
    overwritten = [];
  }
  const failed = await applyWhatIsPossible(plan.changes, applying);
  const isFile = (path: string): boolean => {
    const { before, after } = netChanges.get(path) as NetChange;
    return hasContent(before) || hasContent(after);
  };
  const listed = new Set(listedPaths(netChanges));
  return {
    restored: [...plan.restored].filter((path) => !failed.has(path) && (isFile(path) || listed.has(path))).length,
    left: sampleOf([...plan.left.keys(), ...failed.keys()].filter((path) => listed.has(path))),
    partly: sampleOf(plan.partly),
    overwritten: sampleOf(overwritten.map(({ path }) => path)),
    keptAs,
  };
}
