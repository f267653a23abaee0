// The files of code that a call is about: those that grep sees, read as `read` would.
import { CodeModeError, codeOf, concerning, errorAbout, reasonOf } from "../core/errors.js";
import { inMiB } from "../core/limits.js";
import { some } from "../core/text.js";
import { Batcher } from "./batches.js";
import type { Codebase } from "./codebase.js";
import type { Language } from "./languages.js";
import { isCode, isScript, languageNamed, languageOf, languageWithin, unsupported } from "./languages.js";
import { Source } from "./source.js";

export interface CodeFile {
  file: string;
  language: Language;
}

/** ast-grep passes over a file of 3,000,000 bytes in silence, if it has many lines. */
const sourceBytes = 2 * 1024 * 1024;

async function refuseOtherFiles(codebase: Codebase): Promise<void> {
  const { path = [], lang } = codebase.scope;
  for (const named of [path].flat()) {
    if (!lang && !languageOf(named) && (await codebase.isFile(named))) throw unsupported(`the language of ${named}`);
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

function wantedLanguage({ scope }: Codebase): Language | undefined {
  return scope.lang === undefined ? undefined : languageNamed(scope.lang);
}

/** Finds the files that can be parsed, sorted; with a `word`, only those that contain it. Notes name the code that is left out. */
export async function codeFiles(codebase: Codebase, word?: string): Promise<CodeFile[]> {
  const wanted = wantedLanguage(codebase);
  await refuseOtherFiles(codebase);
  const all = [...new Set(await codebase.search(word))].sort();
  const files = withLanguages(all, wanted);
  const leftOut = all.filter((file) => !parsedAs(file, wanted));
  if (!wanted && leftOut.length > 0) {
    if (files.length === 0 && (await everyCodeFile(codebase)).length === 0)
      throw unsupported(`the language of ${some(leftOut, 3)}`);
    codebase.note(`code cannot parse the language of ${some(leftOut)}. Use grep there.`);
  }
  const notebooks = wanted === "python" ? leftOut.filter((file) => file.endsWith(".ipynb")) : [];
  if (notebooks.length > 0) codebase.note(`code cannot parse notebooks: ${some(notebooks)}. Use grep there.`);
  // A script that says "ts" may well mean the project's JavaScript too.
  const otherScripts = withLanguages(leftOut, undefined).filter(({ language }) => isScript(language));
  if (wanted && isScript(wanted) && otherScripts.length > 0) {
    const names = some(otherScripts.map(({ file }) => file));
    codebase.note(`lang: "${codebase.scope.lang}" left out ${names}. Without lang, all are searched.`);
  }
  return files;
}

/** Lists the files that can be parsed, whatever they contain, and makes no notes. */
export async function everyCodeFile(codebase: Codebase): Promise<CodeFile[]> {
  return withLanguages(await codebase.list(), wantedLanguage(codebase));
}

/** Reads a file that the script named, and throws if it cannot be parsed. */
export async function readSource(codebase: Codebase, { file, language }: CodeFile): Promise<Source> {
  const bytes = await codebase.read(file, sourceBytes + 1).catch((error) => Promise.reject(errorAbout(file, error)));
  if (bytes.length <= sourceBytes) return concerning(file, () => new Source(file, language, bytes));
  throw new CodeModeError(
    "LIMIT",
    `${file} is over ${inMiB(sourceBytes)}, the most that code parses.`,
    "Use edit there.",
  );
}

/** Undefined for a file that cannot be parsed, which is then added to `skipped` with the reason. */
async function sourceOf(
  codebase: Codebase,
  { file, language }: CodeFile,
  skipped: string[],
): Promise<Source | undefined> {
  try {
    const bytes = await codebase.read(file, sourceBytes + 1);
    if (bytes.length <= sourceBytes) return new Source(file, language, bytes);
    skipped.push(`${file} (over ${inMiB(sourceBytes)})`);
  } catch (error) {
    if (codeOf(error) !== "EILSEQ" && codeOf(error) !== "ENOENT") throw error;
    skipped.push(`${file} (${reasonOf(error)})`);
  }
  return undefined;
}

/** Reads the files a batch at a time, so that they are never all in memory. A note names those that cannot be parsed. */
export async function* sourcesOf(
  codebase: Codebase,
  files: CodeFile[],
  isWanted: (source: Source) => boolean,
): AsyncGenerator<Source[]> {
  const skipped: string[] = [];
  const batcher = new Batcher<Source>();
  for (const file of files) {
    const source = await sourceOf(codebase, file, skipped);
    if (!source || !isWanted(source)) continue;
    batcher.add(source);
    if (batcher.isFull) yield batcher.take();
  }
  if (!batcher.isEmpty) yield batcher.take();
  if (skipped.length > 0) codebase.note(`code did not parse ${some(skipped)}. Use grep there.`);
}
