// What is left of a run's watch on its commands once the writer has been killed. Nothing tells when the commands
// stopped, so no change is taken for theirs: the old bytes are kept as a run of their own.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../core/encoding.js";
import { namesOf, savePrivately } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { hashOf, isSame } from "../change-set/entry.js";
import type { SavedAt } from "../files/copies.js";
import { orphanedCopies, readSaved, removeUnlessWatched, watchEnding } from "../files/copies.js";
import { Comparison } from "../files/differences.js";
import type { Snapshot } from "../files/snapshot.js";
import type { Header } from "../journal/format.js";
import { isKnownFormat } from "../journal/format.js";
import type { Journal } from "../journal/journal.js";
import type { Step } from "../journal/net-changes.js";
import { keepOverwritten } from "../journal/seal.js";
import { sampleOf } from "../sample.js";
import type { Doubt } from "./authorship.js";

export interface SavedWatch extends SavedAt {
  header: Header;
  markerMs: number;
  query?: GitQuery;
  serverMarkers: [string, string][];
}

const fileOf = ({ folder, header }: SavedWatch): string => join(folder, header.runId + watchEnding);

/** Returns what to call once the commands' changes are in the journal. */
export async function saveWatch(header: Header, snapshot: Snapshot): Promise<() => void> {
  const { copies, seen, markerMs, query, watched } = snapshot;
  const watch: SavedWatch = {
    ...(await copies.save(seen)),
    header,
    markerMs,
    // The rest of the environment may hold secrets, and reading objects needs none of it.
    query: query && { ...query, env: { PATH: query.env.PATH ?? "" } },
    serverMarkers: [...watched.serverMarkers],
  };
  savePrivately(fileOf(watch), JSON.stringify(watch));
  return () => rmSync(fileOf(watch), { force: true });
}

export function killedWatches(project: Project): SavedWatch[] {
  return orphanedCopies(project).flatMap((folder) => {
    const read = (name: string): SavedWatch[] => {
      const watch: SavedWatch = { ...JSON.parse(readFileSync(join(folder, name), "utf8")), folder };
      return isKnownFormat(watch.header.format) ? [watch] : [];
    };
    const names = namesOf(folder).filter((name) => name.endsWith(watchEnding));
    return names.flatMap((name) => attempt("reading a killed watch", () => read(name)) ?? []);
  });
}

/** Call it with the project's lock held. If it throws, the watch stays for another try. */
export async function keepKilledWatch(watch: SavedWatch, journal: Journal): Promise<Doubt | undefined> {
  const watched = { serverMarkers: new Map(watch.serverMarkers) };
  const comparison = new Comparison({ ...readSaved(watch), markerMs: watch.markerMs, query: watch.query, watched });
  await comparison.findChanged();
  comparison.findCompanions();
  const steps: Step[] = [];
  for await (const { path, before, after, isCompanion } of comparison.differences()) {
    const net = journal.netChanges.get(path);
    const isRecorded = net && isSame(net.before, before.entry) && isSame(net.after, after.entry);
    if (isRecorded || (isSame(before.entry, after.entry) && !isCompanion)) continue;
    // A power loss may have cut the copy short.
    const isWhole = before.entry.kind !== "file" || (before.data && digest(before.data) === hashOf(before.entry));
    const isKept = isWhole && journal.makeRoomFor(path, before);
    if (isKept && journal.fits(before)) journal.append({}, [before]);
    const lost = isKept ? undefined : "its copy went with a process that was killed";
    steps.push({ path, before: before.entry, after: after.entry, by: "command", lost });
  }

  const kept = steps.filter(({ lost }) => !lost);
  const files = kept.map(({ path, before, after }) => ({ path, load: () => journal.load(before), after }));
  const keptAs = files.length > 0 ? await keepOverwritten(journal, "commands", files) : undefined;
  // With these steps the next undo picks this run and names the other, instead of taking back an earlier one.
  const unknown = steps.filter(({ path }) => !journal.netChanges.has(path));
  if (unknown.length > 0)
    journal.append({ steps: unknown.map((step) => ({ ...step, disputed: { keptAs, wasKilled: true } })) });
  rmSync(fileOf(watch), { force: true });
  removeUnlessWatched(watch.folder);
  return keptAs ? { kind: "killed", keptAs, paths: sampleOf(kept.map(({ path }) => path)) } : undefined;
}
