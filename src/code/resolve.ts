// From a name, as a script gives it, to the one declaration that it means.
import { CodeModeError, invalid } from "../core/errors.js";
import { some } from "../core/text.js";
import { check, optionsOf, positive, word } from "../core/validate.js";
import type { Codebase } from "./codebase.js";
import { type Declared, declarationsIn } from "./declarations.js";
import { codeFiles } from "./files.js";
import type { Language } from "./languages.js";
import type { Source, Span } from "./source.js";
import type { Declaration, Name, Which } from "./types.js";

export interface Resolved {
  declaration: Declaration;
  source: Source;
  span: Span;
  language: Language;
  isLocal: boolean;
  /** The last part of the name, as the file spells it. */
  ownName: string;
  /** Where that starts, as the Language Server Protocol counts: from 0, in UTF-16 units, with no BOM. */
  position: { line: number; character: number };
}

const whichOptions = optionsOf({ file: word, line: positive });
/** These kinds only repeat a name that is declared elsewhere. */
const secondaryKinds = ["prototype", "impl", "constructor"];

const placeOf = ({ declaration: { name, kind, file, line } }: Declared): string => `${kind} ${name} at ${file}:${line}`;

/** Keeps the declarations that pass, or all of them if none does. */
export function preferring<T>(all: T[], passes: (each: T) => boolean): T[] {
  return all.some(passes) ? all.filter(passes) : all;
}

function onLine(all: Declared[], line: number): Declared[] {
  const around = all.filter(({ declaration }) => declaration.line <= line && line <= declaration.endLine);
  return preferring(around, ({ source, nameSpan }) => source.lineAt(nameSpan.start) === line);
}

function noMatch(name: Name, { file, line }: Which, namesakes: Declared[], mentions: string[]): CodeModeError {
  const place = `${line ? ` on line ${line}` : ""}${file ? ` in ${file}` : ""}`;
  if (mentions.length === 0) {
    const hint = "No file of code has that word. code.outline(path) lists the names.";
    return new CodeModeError("NO_MATCH", `nothing named ${name} is declared${place}.`, hint);
  }
  const message = `no function, type, variable or member named ${name} is declared${place}. Parameters and imports cannot be chosen.`;
  const found =
    namesakes.length > 0 ? `There is ${some(namesakes.map(placeOf))}.` : `The word is in ${some(mentions)}.`;
  return new CodeModeError("NO_MATCH", message, `${found} To change a parameter, use code.edit on its function.`);
}

/** A name and the options that choose among its declarations, both checked. */
export interface Sought {
  name: Name;
  which: Which;
  dotted: string;
  ownName: string;
  /** The first word of `ownName`. */
  searched: string;
}

export function soughtBy(name: Name, options?: Which): Sought {
  const which = check(whichOptions, options, "options") ?? {};
  const dotted = check(word, name, "name").replaceAll("::", ".");
  const ownName = dotted.split(".").at(-1) as string;
  const searched = /[\p{L}\p{N}_]+/u.exec(ownName)?.[0];
  if (!searched) throw invalid("that is not a name.", 'Give one such as "fetchUser" or "User.save".');
  return { name, which, dotted, ownName, searched };
}

/** Throws NO_MATCH or AMBIGUOUS_MATCH unless exactly one declaration in `codebase` is meant. */
export async function resolveName(codebase: Codebase, sought: Sought): Promise<Resolved> {
  const { name, which, dotted, ownName, searched } = sought;
  const files = await codeFiles(codebase, searched);
  const namesakes: Declared[] = [];
  for await (const each of declarationsIn(codebase, files, searched))
    if (`.${each.declaration.name}`.endsWith(`.${ownName}`)) namesakes.push(each);

  let meant = namesakes.filter(({ declaration }) => `.${declaration.name}`.endsWith(`.${dotted}`));
  if (which.line !== undefined) meant = onLine(meant, which.line);
  meant = preferring(meant, ({ isLocal }) => !isLocal);
  meant = preferring(meant, ({ declaration }) => !secondaryKinds.includes(declaration.kind));
  const [first] = meant;
  const mentions = files.map(({ file }) => file);
  if (!first) throw noMatch(name, which, namesakes, mentions);
  if (meant.length > 1) {
    const { file, line } = first.declaration;
    throw new CodeModeError(
      "AMBIGUOUS_MATCH",
      `${meant.length} declarations have that name: ${some(meant.map(placeOf), 10)}.`,
      `Give the full name, or choose one, as with { file: ${JSON.stringify(file)}, line: ${line} }.`,
    );
  }
  const { declaration, source, span, nameSpan, isLocal } = first;
  const start = nameSpan.end - ownName.length;
  const position = { line: source.lineAt(start) - 1, character: start - source.lineStart(start) };
  return {
    declaration,
    source,
    span,
    language: source.language,
    isLocal,
    ownName,
    position,
  };
}

/** Refuses a new name that the same scope already declares. rust-analyzer lets two functions of a module have one name, and reports no error. */
export async function refuseTakenName(codebase: Codebase, resolved: Resolved, newName: string): Promise<void> {
  const { declaration, ownName, language } = resolved;
  if (resolved.isLocal) return;
  const wanted = declaration.name.slice(0, -ownName.length) + newName;
  for await (const other of declarationsIn(codebase, [{ file: declaration.file, language }])) {
    const { name, kind } = other.declaration;
    if (!other.isLocal && name === wanted && kind === declaration.kind)
      throw invalid(`the name ${newName} is taken: there is ${placeOf(other)}.`, "Choose another name.");
  }
}
