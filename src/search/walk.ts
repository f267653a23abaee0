// Which files a search sees: those that git tracks or does not ignore, and ignored ones that it names.
import { posix } from "node:path";
import type { Context } from "../sdk/context.js";
import { foldersOf, globsToAvoid, looseGlob, type SkippedPlace, skippedPlaces } from "./names.js";
import { isWanted, joined, merged, type Passed, pass, passOver, scanIfThere, type Walk } from "./pass.js";
import { type Missed, missedIn, noteMissed } from "./passed-over.js";
import type { Place } from "./places.js";
import { surveyOf } from "./source.js";
import type { Survey } from "./survey-types.js";

interface Searched<T> {
  context: Context;
  walk: Walk<T>;
  place: Place;
  skip: SkippedPlace[];
  survey: Promise<Survey>;
}

/** Matches each file once. A listing would need the permission for glob. */
const anyLine = { lines: { regex: "^", ignoreCase: false, context: 0 }, firstLineOnly: true };

/** The same walk, for the names of the files in which ripgrep finds something. */
const listingOf = <T>(walk: Walk<T>, request: Walk<T>["request"]): Walk<string> => ({
  ...walk,
  request,
  collect: (file, all) => void all.push(file),
  fileOf: String,
});

const isNamed = ({ named }: Place, place: SkippedPlace): boolean => place.split("/").every((name) => named.has(name));

/** In the files that no ignore rule matches. */
async function passUnignored<T>({ context, walk, place, skip, survey }: Searched<T>): Promise<Passed<T>> {
  const [passed, { ignored }] = await Promise.all([pass(context, walk, place, { gitignore: true, skip }), survey]);
  if (!ignored) return passed;
  const names = new Set(ignored);
  const isKept = (name: string): boolean =>
    !names.has(name) && ![...foldersOf([`${name}/`])].some((folder) => names.has(`${folder}/`));
  return pass(context, walk, place, { gitignore: false, skip, globs: globsToAvoid(ignored) }, isKept);
}

/** Every file of the place that no ignore rule matches, by its name from there. */
async function unignoredNames<T>({ context, walk, place, skip, survey }: Searched<T>): Promise<string[]> {
  const { pattern, lines } = walk.request;
  const names: string[] = [];
  await scanIfThere(
    context,
    { pattern, ...(lines && anyLine), path: place.path, gitignore: true, skip },
    (name) => void names.push(name),
  );
  const ignored = new Set((await survey).ignored);
  return names.filter((name) => !ignored.has(name));
}

/** In the ignored files and folders that a pattern spells out after a wildcard. Other ignored folders stay shut. */
async function passSpelled<T>(searched: Searched<T>, unignored: Passed<T>): Promise<Passed<T>> {
  const { context, walk, place, skip } = searched;
  const globs = place.spelled.map(looseGlob).flatMap((name) => [`**/${name}`, `**/${name}/**`]);
  const reach = { gitignore: true, skip, globs };
  const wider = merged(walk, unignored, await pass(context, walk, place, reach));
  if (wider.found.length === unignored.found.length) return unignored;
  // A folder counts as ignored if every file in it is.
  const inUse = foldersOf(await unignoredNames(searched));
  const isInSpelledPlace = (name: string): boolean =>
    [name, ...foldersOf([name])].some((way) => place.spelled.includes(posix.basename(way)) && !inUse.has(way));
  return merged(walk, unignored, await pass(context, walk, place, reach, isInSpelledPlace));
}

/** In the files that no ignore rule matches, and the ignored places that the search names. */
async function passNamed<T>(searched: Searched<T>): Promise<Passed<T>> {
  const { context, walk, place, skip } = searched;
  const unignored = await passUnignored(searched);
  if (unignored.found.length === 0 && place.path !== context.host.view.worktree) {
    const all = await pass(context, walk, place, { gitignore: false, skip });
    if (all.found.length === 0) return unignored;
    if ((await unignoredNames(searched)).length === 0) return all;
  }
  return place.spelled.length > 0 ? passSpelled(searched, unignored) : unignored;
}

async function passTracked<T>({ context, walk, place, skip, survey }: Searched<T>): Promise<Passed<T>> {
  const names = (await survey).ignoredTracked.filter((name) => walk.request.emptyFolders || isWanted(place, name));
  return passOver(context, walk, place, names, skip);
}

function begin<T>(context: Context, walk: Walk<T>, place: Place): Searched<T> {
  const inPackages = isNamed(place, "node_modules");
  const skip = skippedPlaces.filter((name) => !isNamed(place, name) && !(inPackages && name === "dist"));
  return { context, walk, place, skip, survey: surveyOf(context, walk.request, place.path) };
}

async function passAll<T>(searched: Searched<T>): Promise<Passed<T>> {
  const { context, walk, place, skip, survey } = searched;
  if (!walk.gitignore || skip.length < skippedPlaces.length) {
    const [all] = await Promise.all([pass(context, walk, place, { gitignore: false, skip }), survey]);
    return all;
  }
  return merged(walk, ...(await Promise.all([passNamed(searched), passTracked(searched)])));
}

/** The files in which ripgrep finds these lines; by default, all that a search of lines looks in. */
export async function candidateFiles<T>(context: Context, walk: Walk<T>, lines = anyLine.lines): Promise<string[]> {
  const listing = listingOf(walk, { ...walk.request, lines, firstLineOnly: true });
  return joined(await Promise.all(walk.places.map((place) => passAll(begin(context, listing, place))))).found;
}

/** All that the walk finds, in no order, with notes on what it passed over. Overlapping places can give one file twice. */
export async function search<T>(context: Context, walk: Walk<T>): Promise<T[]> {
  const begun = walk.places.map((place) => begin(context, walk, place));
  const lookAside = async ({ place, skip, survey }: Searched<T>): Promise<Missed> =>
    missedIn(context, walk, place, skip, await survey);
  const [passes, missed] = await Promise.all([Promise.all(begun.map(passAll)), Promise.all(begun.map(lookAside))]);
  const passed = joined(passes);
  await noteMissed(context, walk, passed, missed);
  return passed.found;
}
