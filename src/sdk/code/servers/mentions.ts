import { defaults } from "../../../core/limits.js";
import { literalSource } from "../../../core/text.js";
import { type Found, matchLines } from "../../../search/lines.js";
import { prefilter } from "../../../search/prefilter.js";
import { search } from "../../../search/walk.js";
import { type Context, withoutNotes } from "../../context.js";
import { byPlace, grep } from "../../search/grep.js";
import { searcherOf } from "../../search/searcher.js";
import { placesOf } from "../../search/where.js";

export type Mention = Found & { name: string };

export const wholeName = (name: string): RegExp => new RegExp(`(?<![\\w$])${literalSource(name)}(?![\\w$])`);

/** The whole project is searched, wherever the script's relative paths start. */
export const filesWith = (context: Context, query: RegExp): Promise<string[]> =>
  grep(withoutNotes(context), query, { path: context.host.view.worktree, filesOnly: true }) as Promise<string[]>;

const shape = { context: 0, maxLineLength: defaults.grepLineLength, filesOnly: false };

/** By file and line. A line comes once for each of the names that it has. */
export async function mentionsOf(context: Context, names: string[]): Promise<Mention[]> {
  const queries = names.map((name) => ({ name, query: wholeName(name) }));
  const regex = names.map((name) => prefilter(name, false, false)).join("|");
  const mentions = await search<Mention>(searcherOf(withoutNotes(context)), {
    places: await placesOf(context, { path: context.host.view.worktree }),
    gitignore: true,
    request: { pattern: names.join("|"), lines: { regex, ignoreCase: false, context: 0 } },
    collect: (file, all) => (printed) => {
      for (const { name, query } of queries)
        for (const found of matchLines((line) => line.search(query), shape, file, printed))
          all.push({ ...found, name });
    },
    fileOf: ({ file }) => file,
  });
  return mentions.sort(byPlace);
}

export const ofName = (mentions: Mention[], name: string): Mention[] => mentions.filter((each) => each.name === name);

export const filesOf = (mentions: Mention[]): string[] => [...new Set(mentions.map(({ file }) => file))];
