// Asks the parser which nodes start at given offsets of a text. A whole tree would be many times the size of its file.
import { batchesOf } from "../batches.js";
import type { Parser } from "../codebase.js";
import type { Language } from "../languages.js";
import { missingTokenRule, type Parsable, type Rules, scan } from "../scan.js";
import type { Found } from "../scan-output.js";
import type { Span } from "../source.js";
import { type Role, rulesByRole } from "./roles.js";

export interface Probed extends Parsable {
  /** The nodes that start with one of these spans, and are at least as long, are found. */
  probes: Span[];
}

export class Nodes {
  readonly #byStart = new Map<number, Found[]>();

  constructor(
    private readonly text: string,
    found: Found[],
    readonly errors: Span[],
  ) {
    for (const node of found) this.#byStart.set(node.start, [...(this.#byStart.get(node.start) ?? []), node]);
  }

  startingAt(start: number, role: Role): Span[] {
    return this.#byStart.get(start)?.filter(({ rule }) => rule === role) ?? [];
  }

  /** Whether the span is one node with that role. A statement may go on to its semicolon. */
  has({ start, end }: Span, role: Role): boolean {
    const rest = role === "statement" || role === "body" ? /^\s*;?\s*$/ : /^$/;
    return this.startingAt(start, role).some((node) => node.end >= end && rest.test(this.text.slice(end, node.end)));
  }
}

const prefixChars = 48;
/** Keeps each regular expression under the size that ast-grep compiles. */
const prefixesPerRegex = 1000;

/** Nodes are sought by how their text starts, since a rule for each offset would be tried on every node. */
function prefixRegex(text: string, { start, end }: Span): string {
  const characters = [...text.slice(start, Math.min(end, start + 2 * prefixChars)).toWellFormed()];
  const prefix = characters.slice(0, prefixChars).join("");
  return prefix.replace(/[^\w -]/gu, (character) => `\\x{${character.codePointAt(0)?.toString(16)}}`);
}

function rulesFor(language: Language, batch: Probed[]): Rules {
  const texts = batch.filter((each) => each.language === language);
  const prefixes = [...new Set(texts.flatMap(({ text, probes }) => probes.map((span) => prefixRegex(text, span))))];
  const any: { regex: string }[] = [];
  while (prefixes.length > 0) any.push({ regex: `^(?:${prefixes.splice(0, prefixesPerRegex).join("|")})` });
  const roles = any.length === 0 ? [] : rulesByRole(language);
  const rules: Rules = roles.map(([role, rule]) => [role, { all: [{ any }, rule] }]);
  return [...rules, ["incomplete", missingTokenRule(language)]];
}

/** Parses all the texts, in one run of the parser for each batch. */
export async function* probe<P extends Probed>(parser: Parser, texts: P[]): AsyncGenerator<[P, Nodes]> {
  for await (const batch of scan(parser, batchesOf(texts), rulesFor))
    for (const { source, found, errors } of batch) {
      const missing = found.flatMap(({ single }) => single.TOKEN ?? []);
      yield [source, new Nodes(source.text, found, [...errors, ...missing])];
    }
}
