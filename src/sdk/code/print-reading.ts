// How grep by definition and code.context print: each block once, under a heading, as raw text that an edit can quote.

import { isGroup, lineCount, linesOf, longBlockLines } from "../../code/reading/blocks.js";
import { groupBy } from "../../core/groups.js";
import { clip, count, oneLine, some } from "../../core/text.js";
import { definePrinter } from "../printers.js";
import type { DefinitionMatch } from "../search/contract.js";
import type { Declaration, Definition, Surroundings } from "./contract.js";

/** One call's share of a result, which leaves room for notes and a command's output. */
const budgetChars = 32_000;
/** A function that is matched at its head was probably sought itself, so it prints whole up to this many lines. */
const soughtLines = 200;
/** A class of more lines prints as its members' signatures. */
const longClassLines = 150;
const nearLines = 4;
const lineChars = 2_000;
/** The most rows in each list of one name's context. */
const maxRows = 30;
/** How many of a name's tests print whole, as examples, and how long one may be. */
const examples = { count: 2, lines: 40 };

/** The declarations inside a definition that code.context gave. */
export const membersOf = new WeakMap<Definition, Declaration[]>();

type Lines = Map<number, string>;

const range = (first: number, last: number): string => (last > first ? `${first}-${last}` : `${first}`);
const firstLineOf = (definition: Definition): number => definition.endLine - linesOf(definition).length + 1;
const numbered = (first: number, texts: string[]): Lines => new Map(texts.map((text, index) => [first + index, text]));

function headingOf(definition: Definition, remark = ""): string {
  const { file, endLine, name, kind } = definition;
  // A test's title is in its first line.
  const label = kind === "test" || kind === "suite" ? "" : ` ${name}`;
  return `[${file}:${range(firstLineOf(definition), endLine)}${label}${remark}]`;
}

const wholeBlock = (definition: Definition): string => [headingOf(definition), ...linesOf(definition)].join("\n");

/** The blocks that this run has printed whole. A worker serves one run. */
const printedInRun = new Set<string>();

/** The block, or only its heading if `earlier` has the very same text. */
function blockOnce(definition: Definition, earlier: Set<string>): string {
  const whole = wholeBlock(definition);
  if (earlier.has(whole)) return headingOf(definition, ", as above");
  earlier.add(whole);
  return whole;
}

/** The lines that `shown` has, with a mark for each gap. */
function partOfBlock(definition: Definition, shown: Lines): string {
  const rows = [headingOf(definition, ", in part")];
  let next = firstLineOf(definition);
  for (const [line, text] of [...shown].sort(([a], [b]) => a - b)) {
    if (line > next) rows.push(`[… ${range(next, line - 1)}]`);
    rows.push(text);
    next = line + 1;
  }
  if (next <= definition.endLine) rows.push(`[… ${range(next, definition.endLine)}]`);
  return rows.join("\n");
}

/** The lines that are printed already, by file. */
class Printed {
  readonly #lines = new Set<string>();

  has(file: string, first: number, last = first): boolean {
    for (let line = first; line <= last; line++) if (!this.#lines.has(`${line} ${file}`)) return false;
    return true;
  }

  add(file: string, first: number, last = first): void {
    for (let line = first; line <= last; line++) this.#lines.add(`${line} ${file}`);
  }

  hasBlock({ file, line, endLine }: Declaration): boolean {
    return this.has(file, line, endLine);
  }

  addBlock(definition: Definition): void {
    this.add(definition.file, firstLineOf(definition), definition.endLine);
  }
}

/** The signature, and `near` lines on each side of each match. */
function excerpt(definition: Definition, matches: DefinitionMatch[], near: number): string {
  const all = numbered(firstLineOf(definition), linesOf(definition));
  const shown: Lines = new Map();
  const show = (first: number, last: number): void => {
    for (let line = first; line <= last; line++) {
      const text = all.get(line);
      if (text !== undefined) shown.set(line, clip(text, lineChars));
    }
  };
  // Decorators may stand between the declaration's first line and its signature.
  let head = definition.line;
  while (/^\s*@\S+(\(.*\))?$/.test(all.get(head) ?? "")) head++;
  show(head, head + (near > 0 ? 2 : 0));
  for (const { line, endLine = line } of matches) show(line - near, endLine + near);
  // A very long line is clipped around its match.
  for (const { line, content } of matches)
    for (const [number, text] of numbered(line, content.split("\n"))) shown.set(number, text);
  return partOfBlock(definition, shown);
}

function isShortEnough(definition: Definition, matches: DefinitionMatch[]): boolean {
  const isSought = !isGroup(definition) && matches.some(({ line }) => line === definition.line);
  const maxLines = isSought ? soughtLines : longBlockLines;
  return lineCount(definition) <= maxLines && linesOf(definition).every(({ length }) => length <= lineChars);
}

/** The matches of one file that lie outside any definition. Lines that follow one another share a heading. */
function looseLines(file: string, matches: DefinitionMatch[], printed: Printed, isBrief: boolean): string {
  const lines: Lines = new Map();
  for (const { line, content, before = [], after = [] } of matches) {
    const matched = content.split("\n");
    const near = isBrief ? [] : numbered(line - before.length, [...before, ...matched, ...after]);
    for (const [number, text] of near) if (!lines.has(number) && !printed.has(file, number)) lines.set(number, text);
    for (const [number, text] of numbered(line, matched)) lines.set(number, text);
  }
  const rows: string[] = [];
  for (const first of [...lines.keys()].sort((a, b) => a - b)) {
    if (lines.has(first - 1)) continue;
    const texts: string[] = [];
    while (lines.has(first + texts.length)) texts.push(lines.get(first + texts.length) as string);
    rows.push(`[${file}:${range(first, first + texts.length - 1)}]`, ...texts);
  }
  return rows.join("\n");
}

const blockKey = ({ file, definition }: DefinitionMatch): string =>
  `${definition?.line} ${definition?.endLine} ${file}`;

function printMatches(matches: DefinitionMatch[], isBrief: boolean): string {
  const groups = [...groupBy(matches, blockKey).values()];
  const printed = new Printed();
  const texts = new Map<DefinitionMatch[], string>();
  const length = ([{ definition }]: [DefinitionMatch, ...DefinitionMatch[]]) => definition?.text.length ?? 0;
  // Outer blocks go first, so that a block inside one is not printed again.
  for (const group of groups.toSorted((a, b) => length(b) - length(a))) {
    const [{ file, definition }] = group;
    if (definition && printed.hasBlock(definition)) continue;
    if (!definition) {
      texts.set(group, looseLines(file, group, printed, isBrief));
      continue;
    }
    // A match that spans lines may end below its block.
    const endsInside = group.every(({ line, endLine = line }) => endLine <= definition.endLine);
    if (!isBrief && endsInside && isShortEnough(definition, group)) {
      texts.set(group, blockOnce(definition, printedInRun));
      printed.addBlock(definition);
    } else {
      texts.set(group, excerpt(definition, group, isBrief ? 0 : nearLines));
    }
  }
  return groups.flatMap((group) => texts.get(group) ?? []).join("\n");
}

function briefMatches(matches: DefinitionMatch[]): string {
  const remark = "[Too much to show whole, so these are the signatures and the matching lines. Narrow the search.]";
  return `${remark}\n${printMatches(matches, true)}`;
}

export const definitionMatchPrinter = definePrinter<DefinitionMatch>({
  name: "grep by definition",
  isReading: true,
  print: (matches) => printMatches(matches, false),
  brief: briefMatches,
  advice: "narrow the search",
});

interface Row {
  file: string;
  text: string;
}

/** Prints the contexts of several names. The definitions get the budget first, and the lists share what is left. */
class ContextPage {
  readonly #printed = new Printed();
  readonly #listed = new Set<string>();
  #left: number;

  constructor(
    budget: number,
    private readonly earlier: Set<string>,
  ) {
    this.#left = budget;
  }

  #spend(text: string): string {
    this.#left -= text.length + 1;
    return text;
  }

  /** As many of the rows as fit in `room`, under their files' names, and then where the others are. */
  #list(title: string, rows: Row[], room: number, limit = maxRows): string {
    if (rows.length === 0) return "";
    let size = 0;
    let fitting = 0;
    for (const { file, text } of rows.slice(0, limit)) {
      size += file.length + text.length + 4;
      if (size > room) break;
      fitting++;
    }
    const lines = [`[${title}]`];
    for (const group of groupBy(rows.slice(0, fitting), ({ file }) => file).values()) {
      const [{ file, text }] = group;
      if (group.length === 1) lines.push(`${file}:${text}`);
      else lines.push(file, ...group.map((row) => `  ${row.text}`));
    }
    const rest = rows.slice(fitting);
    const files = some([...new Set(rest.map(({ file }) => file))], 3);
    if (rest.length > 0) lines.push(`[… ${rest.length} more left out, in ${files}]`);
    return this.#spend(lines.join("\n"));
  }

  /** `sharing` counts the definitions that are still to print, with this one. */
  definition(definition: Definition, sharing: number): string {
    if (this.#printed.hasBlock(definition)) return "";
    const room = (0.8 * this.#left) / sharing;
    const whole = wholeBlock(definition);
    const members = membersOf.get(definition) ?? [];
    const isLongClass = isGroup(definition) && members.length > 0 && lineCount(definition) > longClassLines;
    if (whole.length <= room && !isLongClass) {
      this.#printed.addBlock(definition);
      return this.#spend(blockOnce(definition, this.earlier));
    }
    const shown: Lines = new Map();
    let size = 0;
    for (const [line, text] of numbered(firstLineOf(definition), linesOf(definition))) {
      size += text.length + 1;
      if (size > room || (isLongClass && line > definition.line)) break;
      shown.set(line, text);
      this.#printed.add(definition.file, line);
    }
    const part = this.#spend(partOfBlock(definition, shown));
    if (!isLongClass) return part;
    const title = `members of ${definition.name}; ask for them by name`;
    return `${part}\n${this.#list(title, members.map(signatureRow), room - part.length, Infinity)}`;
  }

  /** True the first time that it is asked of a declaration, unless that is printed whole. */
  #isNew(declaration: Declaration): boolean {
    const key = `${declaration.line} ${declaration.name} ${declaration.file}`;
    if (this.#listed.has(key) || this.#printed.hasBlock(declaration)) return false;
    this.#listed.add(key);
    return true;
  }

  #tests(name: string, tests: Definition[], room: number): string[] {
    const shortest = tests.filter(({ kind }) => kind !== "suite").sort((a, b) => a.text.length - b.text.length);
    const blocks: string[] = [];
    for (const test of shortest.slice(0, examples.count)) {
      const text = wholeBlock(test);
      if (this.#printed.hasBlock(test) || lineCount(test) > examples.lines || text.length > room / 4) continue;
      this.#printed.addBlock(test);
      blocks.push(this.#spend(blockOnce(test, this.earlier)));
    }
    const others = tests.filter((test) => !this.#printed.hasBlock(test));
    const rows = others.map(({ file, line, endLine, name }) => ({ file, text: `${range(line, endLine)} ${name}` }));
    const title = `${count(tests.length, "test names", "tests name")} ${name}`;
    if (tests.length === 0) return [];
    if (rows.length === 0)
      return [`[${title}${blocks.length < tests.length ? ", counting those above" : ""}]`, ...blocks];
    return [this.#list(title, rows, room / 2, maxRows / 2), ...blocks];
  }

  lists({ definition, uses, callers, tests }: Surroundings, sharing: number): string[] {
    const { name } = definition;
    // The titles and the lines about what is left out need room too.
    const room = (this.#left / sharing - 500) / 3;
    const isInTest = ({ file, line }: { file: string; line: number }): boolean =>
      tests.some((test) => test.file === file && test.line <= line && line <= test.endLine);
    const callerRows = callers
      .filter((caller) => !isInTest(caller) && !this.#printed.has(caller.file, caller.line))
      .map(({ file, line, within, content }) => ({
        file,
        text: `${line}${within ? ` in ${within}` : ""}: ${oneLine(content, 140)}`,
      }));
    const hasOthers = callerRows.length < callers.filter((caller) => !isInTest(caller)).length;
    const useRows = uses.filter((each) => this.#isNew(each)).map(signatureRow);
    return [
      this.#list(`${name} uses`, useRows, room),
      callers.length === 0 ? `[no other code names ${name}]` : "",
      this.#list(`${hasOthers ? "other " : ""}lines that name ${name}`, callerRows, room),
      ...this.#tests(name, tests, room),
    ];
  }
}

function signatureRow({ file, line, endLine, signature }: Declaration): Row {
  return { file, text: `${range(line, endLine)} ${signature}` };
}

function printContexts(all: Surroundings[], page: ContextPage): string {
  const definitions = all.map(({ definition }) => definition);
  const holds = (outer: Definition, inner: Definition): boolean =>
    outer.file === inner.file && outer.line < inner.line && inner.endLine <= outer.endLine;
  const isInner = (inner: Definition): number => Number(definitions.some((outer) => holds(outer, inner)));
  // Short ones go first and leave their share to the long ones, but a class goes before its methods.
  const inTurn = definitions.toSorted((a, b) => isInner(a) - isInner(b) || a.text.length - b.text.length);
  const texts = new Map(inTurn.map((each, index) => [each, page.definition(each, all.length - index)]));
  const blocks = definitions.map((definition) => texts.get(definition));
  const lists = all.flatMap((each, index) => page.lists(each, all.length - index));
  return [...blocks, ...lists].filter(Boolean).join("\n");
}

export const contextPrinter = definePrinter<Surroundings>({
  name: "code.context",
  isReading: true,
  print: (all) => printContexts(all, new ContextPage(budgetChars, printedInRun)),
  brief: (all) => printContexts(all, new ContextPage(budgetChars / 3, new Set())),
  advice: "ask for fewer names",
});
