import { resolve } from "node:path";
import { invalid } from "../../core/errors.js";
import { defaults } from "../../core/limits.js";
import { cap, check, flag, optionsOf, word, words } from "../../core/validate.js";
import { excluder, locate, negatives, patternWithSlashes, placesFor, positives } from "../../search/places.js";
import { search } from "../../search/walk.js";
import type { Capped } from "../capped.js";
import { capped } from "../capped.js";
import type { Context } from "../context.js";
import type { GlobOptions } from "./contract.js";
import { searcherOf } from "./searcher.js";
import { isFile } from "./where.js";

const globOptions = optionsOf({ cwd: word, ignore: words, gitignore: flag, maxResults: cap, directoriesOnly: flag });

export async function glob(
  context: Context,
  given: string | string[],
  settings?: GlobOptions,
): Promise<Capped<string>> {
  const patterns = [check(words, given, "patterns")].flat().map(patternWithSlashes);
  const options = check(globOptions, settings, "options") ?? {};
  const { maxResults = defaults.globResults, gitignore = true, ignore = [] } = options;
  const cwd = locate(context.host, options.cwd ?? ".");
  if (await isFile(context, options.cwd)) throw invalid("cwd is a file, not a folder.");
  const wanted = positives(patterns);
  const emptyFolders =
    options.directoriesOnly ?? (wanted.length > 0 && wanted.every((pattern) => pattern.endsWith("/")));
  const excludes = excluder(cwd, negatives(patterns), [ignore].flat().map(patternWithSlashes));
  const places = await placesFor(searcherOf(context), cwd, wanted, excludes);
  const found = await search<string>(searcherOf(context), {
    places,
    request: { pattern: patterns.join(" "), emptyFolders },
    gitignore,
    collect: (file, files) => void files.push(file),
    fileOf: (file) => file,
  });
  const files = (places.length > 1 ? [...new Set(found)] : found).sort();
  const folder =
    files.length === 0 &&
    !emptyFolders &&
    wanted.find((pattern) => context.local.stat(resolve(cwd, pattern))?.isDirectory());
  if (folder) context.host.note(`glob gives files, and ${folder} is a folder: use ${folder}/** for what it holds.`);
  if (files.length <= maxResults) return capped(files, false);
  context.host.note(
    `glob found ${files.length} paths and returned the first ${maxResults}. maxResults: Infinity gives all.`,
  );
  return capped(files.slice(0, maxResults), true);
}
