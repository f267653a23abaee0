// Plans `code.edit`: one definition's new text, checked by parsing the result.
import { invalid } from "../../core/errors.js";
import { count, some } from "../../core/text.js";
import type { Codebase } from "../codebase.js";
import type { Sought } from "../resolve.js";
import { contains, type Source, type Span } from "../source.js";
import { type Defined, findDefinition, leadStart } from "./definition.js";
import { indented } from "./indentation.js";
import { type Parsed, parse, refuseNewFaults, spliced } from "./parsed.js";
import { removalOf } from "./removal.js";

export type NewText = string | ((text: string) => unknown);

export interface Planned {
  edits: { before: Source; after: Source }[];
  /** What to tell the script once the edits are made. */
  notes: string[];
}

interface Edited {
  after: Source;
  /** What was replaced, in the old text. */
  old: Span;
  note?: string;
}

function textFrom(to: NewText, old: string): string {
  const text = typeof to === "string" ? to : to(old);
  if (typeof text === "string") return text.replaceAll("\r\n", "\n").replace(/^\ufeff/, "");
  if (text instanceof Promise)
    throw invalid("the function returned a Promise.", "It cannot be async: await what it needs before the call.");
  throw invalid("the function did not return a string.", 'Return the new text, or "" to remove the definition.');
}

/** A function's overload signatures stand directly above it, and are errors without it. */
function withOverloads({ parsed, declaration, whole }: Defined): { span: Span; overloads: number } {
  const { source, declared } = parsed;
  let { start } = whole;
  let overloads = 0;
  for (const { declaration: other, span } of declared.toReversed()) {
    const isOverload = other.kind === "prototype" && other.name === declaration.name && declaration.kind !== other.kind;
    if (!isOverload || span.end > start || !/^[\s;]*$/.test(source.text.slice(span.end, start))) continue;
    start = leadStart(parsed, span.start);
    overloads++;
  }
  return { span: { start, end: whole.end }, overloads };
}

function removed(defined: Defined): Edited {
  const { parsed, declaration } = defined;
  const { span, overloads } = withOverloads(defined);
  const removal = removalOf(parsed.source, span, parsed.spans("comment"));
  const note = `code.edit removed ${declaration.name} with ${count(overloads, "overload signature")}, which its text lacks.`;
  return { after: spliced(parsed.source, removal, removal.text), old: span, note: overloads > 0 ? note : undefined };
}

async function replaced(codebase: Codebase, { parsed, whole }: Defined, given: string): Promise<Edited> {
  const { source } = parsed;
  const firstIndent = /[ \t]*(?=\S)/.exec(given)?.[0] ?? "";
  let text = given.trim();
  // The separator after a field or a member lies outside its definition, and stays.
  const separator = /^[;,]/.exec(source.text.slice(whole.end))?.[0];
  if (separator && text.endsWith(separator)) text = text.slice(0, -1);
  if (text.includes("\n")) {
    // Only a parse shows which lines lie within strings.
    const draft = await parse(codebase, spliced(source, whole, text));
    text = indented(parsed, whole, draft, { start: whole.start, end: whole.start + text.length }, firstIndent);
  }
  return { after: spliced(source, whole, text), old: whole };
}

/** Throws if the edit takes another declaration along, such as `b` of `const a = 1, b = 2`. */
function refuseLosses({ parsed, declaration, own }: Defined, old: Span, after: Parsed): void {
  const kept = new Set(after.declared.map((each) => each.declaration.name));
  const others = parsed.declared.filter((each) => each.declaration.name !== declaration.name);
  const lost = others.filter(({ declaration: { name }, span }) => {
    const isMember = contains(old, span) && !contains(span, own);
    return !isMember && !kept.has(name);
  });
  if (lost.length === 0) return;
  const names = some(lost.map((each) => each.declaration.name));
  const hint = lost.some(({ span }) => contains(span, own))
    ? "They share one statement. Give that statement's whole new text, with them in it."
    : "Check the new text's brackets, quotes and indentation.";
  throw invalid(`${parsed.source.file} would no longer declare ${names}.`, hint);
}

/** A script that gives a whole new text may not know what stood above the old one. */
function droppedLeadNote({ parsed, declaration, whole }: Defined, text: string): string | undefined {
  const lead = /^(\/[/*]|#|@|\[)/;
  if (!lead.test(parsed.source.slice(whole)) || lead.test(text.trimStart())) return undefined;
  return `code.edit also replaced the comment or decorators above ${declaration.name}, and the new text has none.`;
}

export async function planEdit(codebase: Codebase, sought: Sought, to: NewText): Promise<Planned> {
  const defined = await findDefinition(codebase, sought);
  const { parsed, whole, isLocal } = defined;
  const before = parsed.source;
  const text = textFrom(to, before.slice(whole));
  const unchanged = { edits: [], notes: ["code.edit changed nothing: the new text is the same as the old."] };
  if (text === before.slice(whole)) return unchanged;

  const isRemoval = text.trim() === "";
  const { after, old, note } = isRemoval ? removed(defined) : await replaced(codebase, defined, text);
  if (after.text === before.text) return unchanged;
  const result = await parse(codebase, after, { withLocals: isLocal });
  refuseNewFaults(parsed, result, "Give the whole definition, as code.definition(name).text has it.");
  refuseLosses(defined, old, result);
  const isStillDeclared = result.declared.some(({ declaration }) => declaration.name === defined.declaration.name);
  const remark = typeof to === "string" && !isRemoval && isStillDeclared ? droppedLeadNote(defined, text) : note;
  return { edits: [{ before, after }], notes: remark ? [remark] : [] };
}
