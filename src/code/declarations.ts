// A file's declarations, each with its full name.
import { oneLine } from "../core/text.js";
import type { Codebase } from "./codebase.js";
import { mayDeclare } from "./declaration-prefilter.js";
import { grammars, kinds } from "./declaration-rules.js";
import { type CodeFile, sourcesOf } from "./files.js";
import { isScript, type Language } from "./languages.js";
import { noteUnparsed, type Rule, type Rules, scan } from "./scan.js";
import type { Found } from "./scan-output.js";
import { contains, outerFirst, type Source, type Span } from "./source.js";
import type { Declaration } from "./types.js";

export interface Declared {
  declaration: Declaration;
  source: Source;
  span: Span;
  /** Where its own name stands, without its owner's. */
  nameSpan: Span;
  /** It lies inside a function. */
  isLocal: boolean;
}

const signatureChars = 160;
const withMembers = ["class", "struct", "interface", "trait", "impl", "enum"];
const memberKinds = new Map([
  ["function", "method"],
  ["variable", "field"],
]);

/** Numbers the rule's capture of the name, so that a match shows which rule found it. */
const ranked = (rule: Rule, rank: number): Rule =>
  JSON.parse(JSON.stringify(rule).replaceAll("$NAME", `$NAME_${rank}`));

/**
 * Joins a language's rules into one, since ast-grep takes longer to load many rules than to parse a file.
 * Declarations inside functions are found only when `localName` is given.
 */
export function declarationRules(language: Language, localName: string | undefined): Rules {
  const { rules, scopes } = grammars[language];
  const declares = { any: rules.map(([, rule], rank) => ranked(rule, rank)) };
  const isOuter = { not: { inside: { ...kinds(scopes), stopBy: "end" } } };
  if (localName === undefined) return [["declaration", { all: [declares, isOuter] }]];
  // A class's text contains its methods' names, so the regex keeps the owners too.
  return [["declaration", { all: [{ regex: localName }, declares, { any: [isOuter, { pattern: "$LOCAL" }] }] }]];
}

/** The text from the name's line up to the body. A brace after one of `:<|&,` opens a type, and not the body. */
function signatureOf(source: Source, span: Span, nameSpan: Span): string {
  const { text } = source;
  const limit = Math.min(span.end, nameSpan.end + 4 * signatureChars);
  let depth = 0;
  let end = nameSpan.end;
  for (; end < limit; end++) {
    const character = text[end] as string;
    const opensBody = character === "{" && !/[:<|&,]\s*$/.test(text.slice(end - 3, end));
    if (depth === 0 && (opensBody || character === "\n")) break;
    if ("([{".includes(character)) depth++;
    if (")]}".includes(character)) depth--;
  }
  const head = text.slice(Math.max(span.start, source.lineStart(nameSpan.start)), end);
  const joined = head.replace(/([([])\n\s*/g, "$1").replace(/,?\n\s*([)\]])/g, "$1");
  return oneLine(joined.replace(/\s*(=>|[=:;,])?\s*$/, ""), signatureChars).toWellFormed();
}

/** What a module exports apart from the declaration: `export { a }`, `export default a` and `module.exports = { a }`. */
function exportedApart({ text, language }: Source): Set<string> {
  if (!isScript(language)) return new Set();
  const lists = text.match(
    /^(export\s*(type\s*)?\{[^}]*\}(?!\s*from)|(export default|(module\.)?exports(\.\w+)?\s*=)\s*(\{[^}]*\}|[\w$]+;?$))/gm,
  );
  return new Set(lists?.join(" ").match(/[\p{ID_Continue}$]+/gu));
}

type Candidate = Span & { kind: string; nameSpan: Span; ownerSpan?: Span; isLocal: boolean };

function candidatesOf(source: Source, found: Found[]): Candidate[] {
  const { rules } = grammars[source.language];
  const withRanks = found.map((each) => ({ each, rank: rules.findIndex((_, rank) => `NAME_${rank}` in each.single) }));
  const byName = new Map<number, Candidate>();
  // The first rule comes last, so that it overwrites what later rules made of the same name.
  for (const { each, rank } of withRanks.sort((a, b) => b.rank - a.rank)) {
    const [kind] = rules[rank] as Rules[number];
    const { [`NAME_${rank}`]: nameSpan = each, WHOLE: whole = each, OWNER: ownerSpan } = each.single;
    const end = whole.start + source.slice(whole).trimEnd().length;
    // Go's keyword lies outside the node, because it may stand before a group.
    const hasKeyword =
      source.language === "go" &&
      /^(type|var|const) $/.test(source.text.slice(source.lineStart(whole.start), whole.start));
    const start = hasKeyword ? source.lineStart(whole.start) : whole.start;
    byName.set(nameSpan.start, { start, end, kind, nameSpan, ownerSpan, isLocal: "LOCAL" in each.single });
  }
  return [...byName.values()].sort((a, b) => outerFirst(a, b) || a.nameSpan.start - b.nameSpan.start);
}

export function declaredIn(source: Source, found: Found[]): Declared[] {
  const { isPublic } = grammars[source.language];
  const exports = exportedApart(source);
  const around: Declared[] = [];
  return candidatesOf(source, found).map(({ start, end, kind, nameSpan, ownerSpan, isLocal }) => {
    const span = { start, end };
    // Two names that one statement declares have the same span, and neither owns the other.
    const owns = (outer: Span): boolean => contains(outer, span) && !contains(span, outer);
    while (around.length > 0 && !owns((around.at(-1) as Declared).span)) around.pop();
    const parent = around.at(-1)?.declaration;
    const own = source.slice(nameSpan);
    const owner = ownerSpan && source.slice(ownerSpan).replace(/<.*/s, "");
    const isMember = owner !== undefined || withMembers.includes(parent?.kind ?? "");
    const isListed = !parent && exports.has(own);
    const isOpen = isListed || isPublic(own, source.text.slice(start, nameSpan.start), parent?.kind);
    const memberKind = isMember && !isLocal ? memberKinds.get(kind) : undefined;
    const declaration = {
      file: source.file,
      line: source.lineAt(start),
      endLine: source.lineAt(end),
      name: [parent?.name, owner, own].filter(Boolean).join(".").replaceAll("::", "."),
      kind: memberKind ?? kind,
      signature: signatureOf(source, span, nameSpan),
      exported: isOpen && !isLocal && (parent?.exported ?? true),
    };
    const declared = { declaration, source, span, nameSpan, isLocal };
    around.push(declared);
    return declared;
  });
}

/** Yields the declarations by file and line. With a `word`, it yields only those that contain it, local ones included. */
export async function* declarationsIn(codebase: Codebase, files: CodeFile[], word?: string): AsyncGenerator<Declared> {
  const unparsed: string[] = [];
  const sources = sourcesOf(codebase, files, (source) => word === undefined || mayDeclare(source, word));
  for await (const batch of scan(codebase, sources, (language) => declarationRules(language, word)))
    for (const { source, found, errors } of batch) {
      const error = errors.find((each) => source.slice(each).includes(word ?? ""));
      if (error) unparsed.push(`${source.file}:${source.lineAt(error.start)}`);
      yield* declaredIn(source, found);
    }
  noteUnparsed(codebase, unparsed);
}
