// Turns a node that ast-grep found into the match that the script meant.
import type { Found } from "../scan-output.js";
import { outerFirst, type Source, type Span } from "../source.js";
import type { Pattern } from "./holes.js";
import { afterHole, beforeHole, quotedHole } from "./readings.js";
import { nearHole } from "./rules.js";
import { listOfPart } from "./variants.js";

export interface Capture extends Span {
  /** Without the commas and comments between them. */
  nodes: Span[];
  /** What follows it must start on a new line. */
  endsInComment: boolean;
}

export interface Matched extends Span {
  /** By the hole's name. A list that took no node has no entry. */
  captures: Map<string, Capture>;
}

const trimmedEnd = ({ text }: Source, start: number, end: number): number =>
  start + text.slice(start, end).trimEnd().length;

function captureOf(source: Source, parts: Span[]): Capture | undefined {
  const lineComment = ["python", "ruby"].includes(source.language) ? "#" : "//";
  const starts = (part: Span, text: string): boolean => source.text.startsWith(text, part.start);
  const isComment = (part: Span): boolean => starts(part, lineComment) || starts(part, "/*");
  const isComma = (part?: Span): boolean => part !== undefined && source.slice(part) === ",";
  const nodes = parts.filter((part) => source.slice(part).trim() !== "" && !isComma(part) && !isComment(part));
  const first = parts.find((part) => !isComma(part));
  // A list ends before its last comma, so that more can be added to it.
  const last = isComma(parts.findLast((part) => !isComment(part))) ? nodes.at(-1) : parts.at(-1);
  if (!first || !last) return undefined;
  const { start } = first;
  return { start, end: trimmedEnd(source, start, last.end), nodes, endsInComment: starts(last, lineComment) };
}

function capturesOf(source: Source, { single, multi }: Found): Map<string, Capture> {
  const parts = new Map(Object.entries(multi));
  for (const [name, node] of Object.entries(single)) {
    if (name.startsWith(quotedHole)) {
      parts.set(name.slice(quotedHole.length), [{ start: node.start - 1, end: node.end + 1 }]);
      continue;
    }
    const list = listOfPart(name);
    if (list) parts.set(list, [...(parts.get(list) ?? []), node].sort(outerFirst));
    else parts.set(name, [node]);
  }
  const captures = new Map<string, Capture>();
  for (const [name, nodes] of parts) {
    const capture = captureOf(source, nodes);
    if (capture) captures.set(name, capture);
  }
  return captures;
}

/** Where a match ends, if the pattern stopped short of the body, which starts at `body`. */
function endOfHead({ text, language }: Source, found: Found, body: number, pattern: Pattern): number {
  const hasBraces = language !== "python" && language !== "ruby";
  const upToBody = text.slice(found.start, hasBraces ? text.lastIndexOf("{", body - 1) + 1 : body).trimEnd();
  const head = /[{:]$/.test(pattern.text) ? upToBody : upToBody.replace(/\s*([{:]|\bend)$/, "");
  return found.start + head.length;
}

/** Counts the statements such as `return` that have no value. */
const bareExits = (code: string): number =>
  code.match(/\b(return|raise|yield|break|continue)[ \t]*([;}#]|\/\/|$)/gm)?.length ?? 0;
const pythonModule = (code: string): string | undefined => /^(?:from|import) +([\w.]+)(?![\w.$])/.exec(code)?.[1];

/** Whether the code goes on where the pattern stops. To ast-grep, `return` fits `return x`, and `email` fits `email.utils`. */
function saysMore(code: string, { given }: Pattern): boolean {
  const module = pythonModule(given);
  if (module && pythonModule(code)?.startsWith(`${module}.`)) return true;
  return bareExits(code) < bareExits(given);
}

/** Whether it is a match, and not a near miss or a variant that took more than was meant. */
export function fits(source: Source, found: Found, pattern: Pattern): boolean {
  const { single } = found;
  const { fixed, soleParameters } = pattern;
  if (saysMore(source.slice(found), pattern)) return false;
  const textOf = (name: string): string => (single[name] ? source.slice(single[name]) : "");
  if (nearHole in single || soleParameters.some((name) => textOf(name).startsWith("("))) return false;
  return [...fixed].every(([name, text]) => textOf(name) === text);
}

export function matchOf(source: Source, found: Found, pattern: Pattern): Matched {
  const captures = capturesOf(source, found);
  // These two holes were added to complete a fragment. What they took is cut off the match.
  const before = found.single[beforeHole];
  const after = captures.get(afterHole);
  captures.delete(beforeHole);
  captures.delete(afterHole);
  const start = before ? before.end + source.text.slice(before.end, found.end).search(/\S/) : found.start;
  if (!after && !(afterHole in found.multi)) return { start, end: trimmedEnd(source, start, found.end), captures };
  return { start, end: endOfHead(source, found, after?.start ?? found.end, pattern), captures };
}
