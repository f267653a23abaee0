// Notes on the matches that a search leaves out, so that its answer never looks complete when it is not.
import { join, posix } from "node:path";
import { some } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import type { Context } from "../sdk/context.js";
import { childName, type SkippedPlace } from "./names.js";
import { isWanted, namer, type Passed, pass, passOver, type Walk } from "./pass.js";
import type { Place } from "./places.js";
import { peekMs } from "./scan.js";
import { surveyOf } from "./source.js";
import type { Link, Survey } from "./survey-types.js";

/** As results name them. */
export interface Missed {
  /** Files that match in a place such as dist. */
  skipped: string[];
  links: string[];
}

/** Each look behind a link costs a process. The rest are named unseen. */
const linksToTry = 8;

function mayLeadToMatch(place: Place, { name, kind }: Link): boolean {
  if (place.excludes?.(join(place.path, name))) return false;
  const mayBeFolder = kind ? kind === "folder" : posix.extname(name) === "";
  return isWanted(place, name) || (mayBeFolder && name.split("/").length < (place.depth ?? Infinity));
}

async function hasMatchBehind<T>(context: Context, walk: Walk<T>, place: Place, { name }: Link): Promise<boolean> {
  const matches = (inner: string): boolean => place.matches(childName(name, inner));
  const behind = { ...place, path: join(place.path, name), matches, mayEnter: undefined };
  const passed = await pass(context, walk, behind, { gitignore: false, skip: ["node_modules", ".git"] }).catch(
    ignoring("looking behind a link, which is then named"),
  );
  return passed?.found.length !== 0;
}

async function linksWorthNaming<T>(context: Context, walk: Walk<T>, place: Place, all: Link[]): Promise<string[]> {
  const links = all.filter((link) => mayLeadToMatch(place, link));
  const isWorthIt = await Promise.all(
    links.map((link, index) => !link.kind || index >= linksToTry || hasMatchBehind(context, walk, place, link)),
  );
  return links.filter((_, index) => isWorthIt[index]).map(({ name }) => namer(context, place)(name));
}

export async function missedIn<T>(
  context: Context,
  walk: Walk<T>,
  place: Place,
  skip: SkippedPlace[],
  survey: Survey,
): Promise<Missed> {
  const isSkipped = (folder: string): boolean =>
    skip.some((name) => `/${folder}`.endsWith(`/${name}`)) && !place.excludes?.(join(place.path, folder));
  const folders = survey.skipped.filter(isSkipped).map((folder) => `${folder}/`);
  const [{ found }, links] = await Promise.all([
    passOver(context, walk, place, folders, [".git"]),
    linksWorthNaming(context, walk, place, survey.links),
  ]);
  return { skipped: found.map(walk.fileOf), links };
}

async function peekAtIgnored<T>(context: Context, walk: Walk<T>): Promise<string | undefined> {
  for (const place of walk.places) {
    const reach = {
      gitignore: false,
      skip: [".git", ".agents/jobs"] as SkippedPlace[],
      binary: true,
      timeLimit: peekMs,
    };
    const [example] = (await pass(context, walk, place, reach)).found;
    if (example !== undefined) return walk.fileOf(example);
  }
  return undefined;
}

/** Those in folders that git knows nothing of take a walk to find. */
async function untrackedLinks<T>(context: Context, walk: Walk<T>): Promise<string[]> {
  const each = walk.places.map(async (place) => {
    const { links } = await surveyOf(context, walk.request, place.path, true);
    return linksWorthNaming(context, walk, place, links);
  });
  return (await Promise.all(each)).flat();
}

export async function noteMissed<T>(
  context: Context,
  walk: Walk<T>,
  { found, binaries }: Passed<T>,
  missed: Missed[],
): Promise<void> {
  const { note } = context.host;
  const skipped = missed.flatMap((one) => one.skipped);
  const links = missed.flatMap((one) => one.links);
  const isUnexplained = found.length + skipped.length + binaries.length === 0;
  const [example, moreLinks = []] = isUnexplained
    ? await Promise.all([peekAtIgnored(context, walk), untrackedLinks(context, walk)])
    : [];
  const noteAny = (what: string, files: string[]): void => {
    // Another of the search's places may have given it.
    const given = new Set(files.length > 0 ? found.map(walk.fileOf) : []);
    const names = [...new Set(files)].filter((file) => !given.has(file)).sort();
    if (names.length > 0)
      note(`The search left out ${what}: ${some(names)}. Name one in the path or pattern to search it.`);
  };
  noteAny("matches in folders that it skips", skipped);
  noteAny("binary files that may match", binaries);
  noteAny("symbolic links that may lead to matches", [...links, ...moreLinks]);
  if (example === undefined) return;
  note(
    `${walk.request.pattern} matches only in ignored files, such as ${example}. Name that place in the path or pattern, or pass { gitignore: false } for what git ignores.`,
  );
}
