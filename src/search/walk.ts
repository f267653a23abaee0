// A search of all its places, in the worker.

import { type SkippedPlace, skippedPlaces } from "./names.js";
import { pass, type Reach, type Walk } from "./pass.js";
import { linksWorthNaming, noteMissed } from "./passed-over.js";
import type { SearchPlace } from "./places.js";
import type { LineQuery, Searcher } from "./request.js";

/** Matches each file once. A listing would need the permission for glob. */
const anyLine: LineQuery = { regex: "^", ignoreCase: false, context: 0 };

/** A search that names a skipped folder sees all that is in it, whatever git ignores. */
function reachOf({ named, spelled }: SearchPlace, gitignore: boolean): Reach {
  const isNamed = (place: SkippedPlace): boolean => place.split("/").every((name) => named.has(name));
  // A package's code is often in its dist.
  const skip = skippedPlaces.filter((place) => !isNamed(place) && !(place === "dist" && isNamed("node_modules")));
  return { gitignore: gitignore && skip.length === skippedPlaces.length, skip, spelled };
}

/** The files in which ripgrep finds these lines; by default, all that a search of lines looks in. */
export async function candidateFiles<T>(searcher: Searcher, walk: Walk<T>, lines = anyLine): Promise<string[]> {
  const listing: Walk<string> = {
    ...walk,
    request: { ...walk.request, lines, firstLineOnly: true },
    collect: (file, all) => void all.push(file),
    fileOf: String,
  };
  const passes = walk.places.map((place) => pass(searcher, listing, place, reachOf(place, walk.gitignore)));
  return (await Promise.all(passes)).flatMap(({ found }) => found);
}

/** All that the walk finds, in no order, with notes on what it passed over. Overlapping places can give one file twice. */
export async function search<T>(searcher: Searcher, walk: Walk<T>): Promise<T[]> {
  const passes = await Promise.all(
    walk.places.map(async (place) => {
      const passed = await pass(searcher, walk, place, reachOf(place, walk.gitignore));
      return { ...passed, links: await linksWorthNaming(searcher, walk, place, passed.links) };
    }),
  );
  const found = passes.flatMap((passed) => passed.found);
  await noteMissed(searcher, walk, found, {
    skipped: passes.flatMap(({ skipped }) => skipped.map(walk.fileOf)),
    binaries: passes.flatMap(({ binaries }) => binaries),
    links: passes.flatMap(({ links }) => links),
  });
  return found;
}
