// Notes on the matches that a search leaves out, so that its answer never looks complete when it is not.

import { join, posix } from "node:path";
import { some } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import { childName } from "./names.js";
import { isWanted, namer, pass, type Walk } from "./pass.js";
import type { SearchPlace } from "./places.js";
import type { Link, Searcher } from "./request.js";

/** As results name them. */
export interface Missed {
  /** Files that match in a place such as dist. */
  skipped: string[];
  binaries: string[];
  links: string[];
}

/** Each look behind a link costs a process. The rest are named unseen. */
const linksToTry = 8;

function mayLeadToMatch(place: SearchPlace, { name, kind }: Link): boolean {
  if (place.excludes?.(join(place.path, name))) return false;
  const mayBeFolder = kind ? kind === "folder" : posix.extname(name) === "";
  return isWanted(place, name) || (mayBeFolder && name.split("/").length < (place.depth ?? Infinity));
}

async function hasMatchBehind<T>(
  searcher: Searcher,
  walk: Walk<T>,
  place: SearchPlace,
  name: string,
): Promise<boolean> {
  const matches = (inner: string): boolean => place.matches(childName(name, inner));
  const behind = { ...place, path: join(place.path, name), matches };
  const passed = await pass(searcher, walk, behind, { gitignore: false, skip: ["node_modules", ".git"] }).catch(
    ignoring("looking behind a link, which is then named"),
  );
  return passed?.found.length !== 0;
}

export async function linksWorthNaming<T>(
  searcher: Searcher,
  walk: Walk<T>,
  place: SearchPlace,
  all: Link[],
): Promise<string[]> {
  const links = all.filter((link) => mayLeadToMatch(place, link));
  const isWorthIt = await Promise.all(
    links.map(({ name, kind }, index) => !kind || index >= linksToTry || hasMatchBehind(searcher, walk, place, name)),
  );
  return links.filter((_, index) => isWorthIt[index]).map(({ name }) => namer(searcher, place)(name));
}

/** Gives one file that matches, where none that the search sees does. */
async function peekAtIgnored<T>(searcher: Searcher, walk: Walk<T>): Promise<string | undefined> {
  for (const place of walk.places) {
    const { found } = await pass(searcher, walk, place, {
      gitignore: false,
      skip: [".git", ".agents/jobs"],
      isPeek: true,
    });
    if (found[0] !== undefined) return walk.fileOf(found[0]);
  }
  return undefined;
}

export async function noteMissed<T>(searcher: Searcher, walk: Walk<T>, found: T[], missed: Missed): Promise<void> {
  const { note } = searcher;
  const { skipped, binaries, links } = missed;
  const noteAny = (what: string, files: string[]): void => {
    if (files.length === 0) return;
    // Another of the search's places may have given it.
    const given = new Set(found.map(walk.fileOf));
    const names = [...new Set(files)].filter((file) => !given.has(file)).sort();
    if (names.length > 0)
      note(`The search left out ${what}: ${some(names)}. Name one in the path or pattern to search it.`);
  };
  noteAny("matches in folders that it skips", skipped);
  noteAny("binary files that may match", binaries);
  noteAny("symbolic links that may lead to matches", links);

  if (found.length + skipped.length + binaries.length > 0) return;
  const example = await peekAtIgnored(searcher, walk);
  if (example === undefined) return;
  note(
    `${walk.subject ?? walk.request.pattern} matches only in ignored files, such as ${example}. Name that place in the path or pattern, or pass { gitignore: false } for what git ignores.`,
  );
}
