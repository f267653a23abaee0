// A rollback: a transaction's own writes are discarded, and anyone else's bytes are left or kept.

import { limits } from "../../core/limits.js";
import { ignoring } from "../../core/trace.js";
import type { Applying } from "../change-set/apply.js";
import { applyEach } from "../change-set/apply.js";
import type { Entry } from "../change-set/entry.js";
import { inspectQuietly, isSame, nothing } from "../change-set/entry.js";
import type { TakingBack } from "../change-set/take-back.js";
import { planTakeBack } from "../change-set/take-back.js";
import type { Claims } from "../journal/claims.js";
import type { Journal } from "../journal/journal.js";
import { costOf } from "../journal/keeper.js";
import type { Overwritten } from "../journal/seal.js";
import { keepOverwritten, listedPaths } from "../journal/seal.js";
import type { Track, Tracks } from "../journal/tracks.js";
import { sampleOf } from "../sample.js";
import type { RolledBack } from "./messages.js";

/** The bytes that something beside the transaction wrote, and that putting the file back would take out of sight. */
function overwrittenBy(plan: TakingBack, tracks: Tracks, journal: Journal): Overwritten[] {
  const present = new Map(plan.changes.toReversed().map(({ path, before }) => [path, before]));
  return [...plan.restored].flatMap((path): Overwritten[] => {
    const { before, after, othersVersion, commandsVersion, movedFrom } = tracks.get(path) as Track;
    const wanted = othersVersion ?? before;
    const now = present.get(path) ?? nothing;
    const hasContent = (entry?: Entry): entry is Entry => entry?.kind === "file" || entry?.kind === "link";
    if (movedFrom !== undefined) return [];
    if (hasContent(now) && !isSame(now, after)) return [{ path, load: () => inspectQuietly(path), after: wanted }];
    const isGoing = hasContent(commandsVersion) && !isSame(commandsVersion, wanted);
    return isGoing ? [{ path, load: () => journal.load(commandsVersion), after: wanted }] : [];
  });
}

export async function rollBack(tracks: Tracks, claims: Claims, applying: Applying): Promise<RolledBack> {
  const { journal, keeping } = applying.keeper;
  if (keeping.hadCommands) claims.refresh();
  let room = limits.journalRunBytes;
  // Beside a command, a change that no other run claims is taken to be that command's.
  const mayOverwrite = (path: string, { time }: Track, now: Entry): boolean => {
    if (claims.on(path, time).length > 0 || costOf(now) > room) return false;
    room -= costOf(now);
    return true;
  };
  let plan = await planTakeBack(tracks, journal, keeping.hadCommands ? { mayOverwrite } : {});
  let overwritten = overwrittenBy(plan, tracks, journal);
  const keptAs =
    overwritten.length > 0
      ? await keepOverwritten(journal, "rollback", overwritten).catch(ignoring("keeping what a rollback overwrites"))
      : undefined;
  if (overwritten.length > 0 && !keptAs) {
    for (const { path } of overwritten) (tracks.get(path) as Track).lost = "its present bytes could not be kept";
    plan = await planTakeBack(tracks, journal, {});
    overwritten = [];
  }
  const failed = await applyEach(plan.changes, applying);
  const isFile = (path: string): boolean => {
    const { before, after } = tracks.get(path) ?? {};
    return before?.kind === "file" || before?.kind === "link" || after?.kind === "file" || after?.kind === "link";
  };
  const listed = new Set(listedPaths(tracks));
  return {
    restored: [...plan.restored].filter((path) => !failed.has(path) && (isFile(path) || listed.has(path))).length,
    left: sampleOf([...plan.left.keys(), ...failed.keys()].filter((path) => listed.has(path))),
    partly: sampleOf(plan.partly),
    overwritten: sampleOf(overwritten.map(({ path }) => path)),
    keptAs,
  };
}
