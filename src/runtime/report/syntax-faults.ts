// Finds the files that parsed before a run and do not after it.
import { basename } from "node:path";
import type { Loader, TransformFailure } from "esbuild";
import { type ParseError, parse as parseJson } from "jsonc-parser";
import type { Parser } from "../../code/codebase.js";
import { parseAll } from "../../code/editing/parsed.js";
import { misindented } from "../../code/editing/python-blocks.js";
import { extensionOf, type Language, languageOf } from "../../code/languages.js";
import { Source } from "../../code/source.js";
import type { ChangedText, WantedFile } from "../../workspace/journal/final-changes.js";
import type { EsbuildShare } from "../compile/esbuild.js";

export interface Fault {
  path: string;
  line: number;
  reason?: string;
}

const loaders: Partial<Record<Language, Loader>> = { typescript: "ts", tsx: "tsx", javascript: "jsx" };

/** esbuild would read a declaration file as a program. */
function loaderOf(path: string): Loader | undefined {
  const language = languageOf(path);
  return language && !/\.d\.[cm]?ts$/.test(path) ? loaders[language] : undefined;
}

const isJson = (path: string): boolean => ["json", "jsonc"].includes(extensionOf(path));

/**
 * ast-grep's grammars refuse some valid code, such as macros and new syntax. So their verdict counts only with a second
 * sign: brackets or quotes that no longer balance, or Python's indentation.
 */
export function whenToParse(path: string): WantedFile["parse"] {
  const language = languageOf(path);
  if (isJson(path) || loaderOf(path) || language === "python") return "always";
  return language && "if unbalanced";
}

function jsonFault(path: string, text: string): Fault | undefined {
  const errors: ParseError[] = [];
  // Many tools take comments in their JSON, but npm and Node do not.
  const isStrict = basename(path) === "package.json";
  parseJson(text.replace(/^\ufeff/, ""), errors, { allowTrailingComma: !isStrict, disallowComments: isStrict });
  return errors[0] && { path, line: text.slice(0, errors[0].offset).split("\n").length };
}

async function scriptFault(path: string, text: string, esbuild: EsbuildShare): Promise<Fault | undefined> {
  const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
  try {
    await esbuild.api.transform(text, { loader: loaderOf(path), logLevel: "silent", tsconfigRaw });
    return undefined;
  } catch (error) {
    const first = (error as Partial<TransformFailure>).errors?.[0];
    if (!first?.location) throw error;
    return { path, line: first.location.line, reason: first.text };
  }
}

async function grammarFaults(texts: ChangedText[], parser: Parser): Promise<Fault[]> {
  const sources = texts.flatMap(({ path, before, after }) =>
    [before, after].map((text) => new Source(path, languageOf(path) as Language, Buffer.from(text))),
  );
  const parsed = new Map((await parseAll(parser, sources)).map((each) => [each.source, each]));
  const faults: Fault[] = [];
  for (const [index, { path, isUnbalanced }] of texts.entries()) {
    const [before, after] = sources.slice(2 * index, 2 * index + 2).map((source) => parsed.get(source));
    if (!before || !after || before.faults.length > 0) continue;
    const { source, spans } = after;
    const indents = source.language === "python" ? misindented(source.text, spans("string"), spans("comment")) : [];
    const [at] = (isUnbalanced ? after.faults : indents).toSorted((a, b) => a - b);
    if (at !== undefined) faults.push({ path, line: source.lineAt(at) });
  }
  return faults;
}

export async function newFaults(texts: ChangedText[], esbuild: EsbuildShare, parser: Parser): Promise<Fault[]> {
  const hasOwnParser = ({ path }: ChangedText): boolean => isJson(path) || loaderOf(path) !== undefined;
  const faultIn = async (path: string, text: string): Promise<Fault | undefined> =>
    isJson(path) ? jsonFault(path, text) : scriptFault(path, text, esbuild);
  const checks = texts.filter(hasOwnParser).map(async ({ path, before, after }): Promise<Fault[]> => {
    const fault = await faultIn(path, after);
    return fault && !(await faultIn(path, before)) ? [fault] : [];
  });
  const others = texts.filter((text) => !hasOwnParser(text));
  return (await Promise.all([...checks, grammarFaults(others, parser)])).flat();
}
