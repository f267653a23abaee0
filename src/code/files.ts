// The files of code that a call is about: those that grep sees, read as `read` would.
import { codeOf, toFailure } from "../core/errors.js";
import { inMiB } from "../core/limits.js";
import { some } from "../core/text.js";
import type { CodeWhere } from "../sdk/code/contract.js";
import type { Context } from "../sdk/context.js";
import { readBytes } from "../sdk/fs/reading.js";
import type { Walk } from "../search/pass.js";
import { candidateFiles, search } from "../search/walk.js";
import { isFile, placesOf } from "../search/where.js";
import { Batcher } from "./batches.js";
import type { Language } from "./languages.js";
import {
  extensionOf,
  extensionsOf,
  isScript,
  languageNamed,
  languageOf,
  languageWithin,
  otherCode,
  unsupported,
} from "./languages.js";
import { inPlaceOf } from "./parse-here.js";
import { Source } from "./source.js";

export interface CodeFile {
  file: string;
  language: Language;
}

/** ast-grep passes over a file of 3,000,000 bytes in silence, if it has many lines. */
const sourceBytes = 2 * 1024 * 1024;
const codeExtensions = [...Object.values(extensionsOf).flat(), ...otherCode];
const isCode = (name: string): boolean => codeExtensions.includes(extensionOf(name));

/** Finds the files of code that have `word`, which is made of letters, digits and underscores. */
async function walkFor(context: Context, where: CodeWhere, word: string | undefined): Promise<Walk<string>> {
  const places = (await placesOf(context, where)).map((place) => ({
    ...place,
    extensions: place.extensions ?? codeExtensions,
    // A file that was named has no name from its place.
    matches: (name: string) => (name === "" || isCode(name)) && place.matches(name),
  }));
  const lines = { regex: word ?? "^", ignoreCase: false, context: 0 };
  return {
    places,
    gitignore: where.gitignore ?? true,
    request: { pattern: word ?? "^", lines, firstLineOnly: true },
    collect: (file, all) => () => void all.push(file),
    fileOf: String,
  };
}

async function refuseOtherFiles(context: Context, { path = [], lang }: CodeWhere): Promise<void> {
  for (const named of [path].flat()) {
    if (!lang && !languageOf(named) && (await isFile(context, named))) throw unsupported(`the language of ${named}`);
  }
}

function parsedAs(file: string, wanted: Language | undefined): Language | undefined {
  if (!wanted) return languageOf(file);
  return isCode(file) ? languageWithin(wanted, file) : wanted;
}

function withLanguages(files: string[], wanted: Language | undefined): CodeFile[] {
  return files.flatMap((file) => {
    const language = parsedAs(file, wanted);
    return language ? [{ file, language }] : [];
  });
}

const wantedIn = ({ lang }: CodeWhere): Language | undefined => (lang === undefined ? undefined : languageNamed(lang));

/** Sorted. With a `word`, only those that have it. Notes name the code that is left out. */
export async function codeFiles(context: Context, where: CodeWhere, word?: string): Promise<CodeFile[]> {
  const wanted = wantedIn(where);
  await refuseOtherFiles(context, where);
  return parsableAmong(context, await search(context, await walkFor(context, where, word)), where, wanted);
}

/** The same, from what a search of the whole project has found. */
export const codeFilesAmong = (context: Context, found: string[]): Promise<CodeFile[]> =>
  parsableAmong(context, found.filter(isCode), {}, undefined);

async function parsableAmong(
  context: Context,
  found: string[],
  where: CodeWhere,
  wanted: Language | undefined,
): Promise<CodeFile[]> {
  const { note } = context.host;
  const all = [...new Set(found)].sort();
  const files = withLanguages(all, wanted);
  const leftOut = all.filter((file) => !parsedAs(file, wanted));
  if (!wanted && leftOut.length > 0) {
    if (files.length === 0 && (await everyCodeFile(context, where)).length === 0)
      throw unsupported(`the language of ${some(leftOut, 3)}`);
    note(`code cannot parse the language of ${some(leftOut)}. Use grep there.`);
  }
  const kin = withLanguages(leftOut, undefined).filter(({ language }) => isScript(language));
  if (wanted && isScript(wanted) && kin.length > 0)
    note(`lang: "${where.lang}" left out ${some(kin.map(({ file }) => file))}. Without lang, all are searched.`);
  return files;
}

/** Whatever they hold, and with no notes. */
export async function everyCodeFile(context: Context, where: CodeWhere): Promise<CodeFile[]> {
  const wanted = wantedIn(where);
  return withLanguages(await candidateFiles(context, await walkFor(context, where, undefined)), wanted);
}

/** Undefined for a file that cannot be parsed, which is then added to `skipped` with the reason. */
async function sourceOf(
  context: Context,
  { file, language }: CodeFile,
  skipped: string[],
): Promise<Source | undefined> {
  try {
    const bytes = await readBytes(context, file, 0, sourceBytes + 1);
    if (bytes.length <= sourceBytes) return new Source(file, language, bytes);
    skipped.push(`${file} (over ${inMiB(sourceBytes)})`);
  } catch (error) {
    if (codeOf(error) !== "EILSEQ" && codeOf(error) !== "ENOENT") throw error;
    skipped.push(`${file} (${toFailure(error).message.replace(/\.$/, "")})`);
  }
  return undefined;
}

/** Reads a batch at a time, so that a caller need not hold them all. A note names those that cannot be parsed. */
export async function* sourcesOf(
  context: Context,
  files: CodeFile[],
  isWanted: (source: Source) => boolean,
): AsyncGenerator<Source[]> {
  const skipped: string[] = [];
  const batcher = new Batcher<Source>();
  for (const file of files) {
    const source = await sourceOf(context, file, skipped);
    if (!source || !isWanted(source)) continue;
    source.inPlace = inPlaceOf(context, source);
    if (batcher.fillsWith(source)) yield batcher.take();
  }
  if (!batcher.isEmpty) yield batcher.take();
  if (skipped.length > 0) context.host.note(`code did not parse ${some(skipped)}. Use grep there.`);
}
