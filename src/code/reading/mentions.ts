// Where a definition is used, going by its name alone.
import { clip, wholeWord } from "../../core/text.js";
import type { Codebase } from "../codebase.js";
import type { Defined } from "../editing/definition.js";
import type { Parsed } from "../editing/parsed.js";
import { codeFiles } from "../files.js";
import { isScript, type Language } from "../languages.js";
import type { Line } from "../remaining.js";
import { soughtBy } from "../resolve.js";
import type { Span } from "../source.js";
import type { Declaration, Definition } from "../types.js";
import { blocksIn } from "./blocks.js";

export interface Mentions {
  callers: (Line & { within?: string })[];
  tests: Definition[];
}

/** Files of one family can use each other's names. */
export function familyOf(language: Language): Language {
  if (isScript(language)) return "javascript";
  return language === "cpp" ? "c" : language;
}

/** In these languages a file sees only the names that it imports, and a member only through its object. */
export const importsByName = (language: Language): boolean => isScript(language) || language === "python";

export const ownNameOf = ({ name }: Declaration): string => name.slice(name.lastIndexOf(".") + 1);
export const ownerOf = ({ name }: Declaration): string => name.split(".").at(-2) ?? "";

/** The text with spaces in place of the spans, so that no offset moves. */
export function blanked(text: string, spans: Span[]): string {
  let result = "";
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (end <= result.length) continue;
    result += text.slice(result.length, start);
    result = result.padEnd(end);
  }
  return result + text.slice(result.length);
}

/** The offsets at which the file's code has the name, other than to declare it. A prototype counts, since it must change too. */
function offsetsOf(name: string, { source, declared, spans }: Parsed): number[] {
  const declaring = declared.filter(({ declaration }) => declaration.kind !== "prototype");
  const code = blanked(source.text, [...spans("comment"), ...declaring.map(({ nameSpan }) => nameSpan)]);
  return [...code.matchAll(wholeWord(name))].map(({ index }) => index);
}

/** Whether the file has a function or variable of its own by that name, which is then what the bare name means. */
function hasNamesake({ source, declared }: Parsed, name: string, meant: Declaration): boolean {
  if (source.file === meant.file || !importsByName(source.language)) return false;
  return declared.some(
    ({ declaration, isLocal }) => !isLocal && declaration.name === name && declaration.kind !== "prototype",
  );
}

export async function mentionsOf(codebase: Codebase, { declaration, isLocal, parsed }: Defined): Promise<Mentions> {
  const { file, language } = parsed.source;
  // A constructor is called by its class's name.
  const isConstructor = ["constructor", "__init__", "initialize"].includes(ownNameOf(declaration));
  const name = (isConstructor && ownerOf(declaration)) || ownNameOf(declaration);
  const files = isLocal ? [{ file, language }] : await codeFiles(codebase, soughtBy(name).searched);
  const related = files.filter((each) => familyOf(each.language) === familyOf(language));

  const callers: Mentions["callers"] = [];
  const tests = new Set<Definition>();
  for await (const blocks of blocksIn(codebase, related)) {
    const { source } = blocks;
    const needsOwner = hasNamesake(blocks.parsed, name, declaration);
    let lastLine = 0;
    for (const offset of offsetsOf(name, blocks.parsed)) {
      const { line, content } = source.lineOf(offset);
      if (line === lastLine || (needsOwner && source.text[offset - 1] !== ".")) continue;
      lastLine = line;
      const test = blocks.testAround(line);
      if (test) tests.add(blocks.definitionOf(test));
      const within = (test ?? blocks.toRead(line))?.declaration.name;
      const caller = { file: source.file, line, content: clip(content, 2_000) };
      callers.push(within === undefined ? caller : { ...caller, within });
    }
  }
  return { callers, tests: [...tests] };
}
