// Rewrites files until each has the tree that was meant. A round parses every unsettled file's new text, and mends it.
import { concerning, invalid } from "../../core/errors.js";
import { oneLine } from "../../core/text.js";
import type { Parser } from "../codebase.js";
import { contains, type Span } from "../source.js";
import { type Fault, NewText } from "./faults.js";
import { joined } from "./fill.js";
import type { Pattern } from "./holes.js";
import type { FileMatches } from "./matches.js";
import { type Filled, filledSlots } from "./mends.js";
import { type Nodes, type Probed, probe } from "./probe.js";
import { type Rewriter, type Rewritten, rewriteSites } from "./rewrite.js";
import { type Site, type Slot, sitesOf } from "./slots.js";

/** Past this many levels, parentheses that may be needless stay. */
const mostTrials = 8;

const touches = (a: Span, b: Span): boolean => a.start <= b.end && b.start <= a.end;

function* ancestorsOf({ parent }: Filled): Generator<Filled> {
  for (let each = parent; each; each = each.parent) yield each;
}

function innermost(all: Filled[]): Filled[] {
  const outer = new Set(all.flatMap((each) => [...ancestorsOf(each)]));
  return all.filter((each) => !outer.has(each));
}

/** The sites whose results are the innermost that touch a syntax error. */
function blamedFor(error: Span, filled: Filled[]): Site[] {
  const near = filled.filter((each) => each.slot === each.slot.site.result && touches(each, error));
  return innermost(near).map(({ slot }) => slot.site);
}

export function wouldNotParse(line: string): Error {
  return invalid(
    `the result would not parse, so this call changed nothing. ${line}`,
    "Mend the replacement, or pass a function that returns undefined for such a match.",
  );
}

/** One try at a file's new text. */
interface Attempt extends Probed {
  file: FileRewrite;
  fresh: NewText;
  filled: Filled[];
}

export class FileRewrite {
  readonly sites: Site[];
  readonly #outermost: Site[];
  /** The latest attempt's pieces. */
  rewritten: Rewritten = { pieces: [], occurrences: 0, spared: [] };
  /** A function is handed its inner matches as text. So they are settled first, and higher sites wait. */
  #height: number;
  /** The slots whose parentheses may be needless, since their fault may have been another's. */
  readonly #doubtful = new Set<Slot>();
  /** The slots that are without their parentheses in this attempt, to see whether they need them. */
  #onTrial = new Set<Slot>();
  #trials = 0;
  /** The parts of the old text that did not parse. */
  #oldErrors: string[] = [];

  constructor(
    readonly found: FileMatches,
    private readonly pattern: Pattern,
    private readonly to: Rewriter,
  ) {
    const { all, outermost } = sitesOf(found.matches);
    this.sites = all;
    this.#outermost = outermost;
    this.#height = typeof to === "function" ? 0 : Infinity;
  }

  /** Takes in what the parser says of the old text. */
  learn(nodes: Nodes): void {
    const { source } = this.found;
    for (const site of this.sites) site.learnRoles(source, nodes);
    this.#oldErrors = nodes.errors.map((error) => source.slice(error));
  }

  /** Undefined if the text stays as it is. */
  attempt(): Attempt | undefined {
    const { source, more } = this.found;
    const rewrite = (): Rewritten => rewriteSites(source, this.#outermost, more, this.pattern, this.to, this.#height);
    do {
      this.rewritten = concerning(source.file, rewrite);
      const text = joined(this.rewritten.pieces);
      if (text === source.text) continue;
      const fresh = new NewText(source.language, text);
      const filled = filledSlots(this.rewritten.pieces);
      const probes = filled.flatMap((each) => fresh.probesFor(each));
      return { file: this, language: source.language, text, probes, fresh, filled };
    } while (this.#rise());
    return undefined;
  }

  #rise(): boolean {
    this.#height++;
    return this.#outermost.some(({ height }) => height >= this.#height);
  }

  /** Decides what the next attempt does differently. False if there is no need of one. */
  review(attempt: Attempt, nodes: Nodes): boolean {
    const errors = this.#newErrors(attempt.text, nodes.errors);
    const faults = this.#faultsOf(attempt, nodes, errors);
    if (this.#onTrial.size > 0) {
      for (const { slot } of faults.keys()) if (this.#onTrial.has(slot)) slot.mends.add("parentheses");
      this.#startTrial(attempt.filled);
      return true;
    }
    if (this.#mend(attempt, faults, errors)) return true;
    if (faults.size > 0) this.#giveUp(attempt, [...faults.keys()], errors);
    else if (errors.length > 0) this.#leaveBroken(attempt, errors);
    else return this.#startTrial(attempt.filled) || this.#rise();
    return true;
  }

  #faultsOf({ fresh, filled }: Attempt, nodes: Nodes, errors: Span[]): Map<Filled, Fault> {
    const { source } = this.found;
    const faults = new Map<Filled, Fault>();
    for (const each of filled) {
      // What lies in a string has no role. What has run into the statement before cannot be judged yet.
      const isMoot = (outer: Filled): boolean =>
        (outer.slot.isExempt && outer.slot !== outer.slot.site.result) || faults.get(outer) === "semicolon before";
      if ([...ancestorsOf(each)].some(isMoot)) continue;
      const { start } = each.slot.site;
      const fault = fresh.faultOf(each, nodes, start - source.lineStart(start));
      // The grammar makes a node of parentheses even if what they hold does not parse.
      const holdsError = each.slot.mends.has("parentheses") && errors.some((error) => contains(each, error));
      if (fault || holdsError) faults.set(each, fault ?? "parentheses");
    }
    if (faults.size > 0) return faults;
    // The parser can also skip a token and still make each node. Parentheses are tried before such a site is left.
    const suspects = new Set(errors.flatMap((error) => blamedFor(error, filled)));
    for (const each of filled) {
      const { site, role, mends, isExempt } = each.slot;
      const mayHelp = suspects.has(site) && role === "expression" && !isExempt && !mends.has("parentheses");
      if (mayHelp && errors.some((error) => touches(error, each))) faults.set(each, "parentheses");
    }
    return faults;
  }

  #newErrors(text: string, errors: Span[]): Span[] {
    if (errors.length <= this.#oldErrors.length) return [];
    const known = new Set(this.#oldErrors);
    const fresh = errors.filter(({ start, end }) => !known.has(text.slice(start, end)));
    // The parser may put the error on the token beside its cause, so the spaces between them count as part of it.
    return fresh.map(({ start, end }) => ({
      start: start - Number(text[start - 1] === " "),
      end: end + Number(text[end] === " "),
    }));
  }

  #quote(text: string, { start }: Span): string {
    const lines = text.slice(0, start).split("\n");
    const line = lines.at(-1) + (/.*/.exec(text.slice(start))?.[0] ?? "");
    return `${this.found.source.file}:${lines.length}: ${oneLine(line, 160)}`;
  }

  /** Adds the mends that have not been tried. False if there are none. */
  #mend({ text }: Attempt, faults: Map<Filled, Fault>, errors: Span[]): boolean {
    const untried = [...faults].filter(([{ slot }, fault]) => fault !== "unmendable" && !slot.mends.has(fault));
    // A statement may be at fault only through an expression in it, so it waits for that.
    const waiting = new Set(untried.flatMap(([each]) => [...ancestorsOf(each)]));
    for (const [each, fault] of faults) {
      const { slot } = each;
      const error = slot.mends.size === 0 && errors.find((error) => touches(error, each));
      const isOwn = error && !slot.site.isMended;
      if (isOwn) slot.site.syntaxError ??= this.#quote(text, error);
      if (fault === "parentheses" && errors.length > 0 && slot.mends.size === 0) this.#doubtful.add(slot);
    }
    // A semicolon before one statement also ends the one before it.
    const startsAnew = untried.some(([, fault]) => fault === "semicolon before");
    for (const [each, fault] of untried) {
      const waits = fault === "block" ? waiting.has(each) : fault === "semicolon after" && startsAnew;
      if (fault === "unmendable" || waits) continue;
      each.slot.mends.add(fault);
      each.slot.site.isMended = true;
      if (fault !== "parentheses") continue;
      for (const { slot } of ancestorsOf(each))
        if (slot.mends.has("parentheses")) this.#doubtful.add(slot).add(each.slot);
    }
    return untried.length > 0;
  }

  #giveUp({ fresh }: Attempt, faulty: Filled[], errors: Span[]): void {
    // An error can spoil the parse around it, so the slots that have one go first.
    const broken = faulty.filter((each) => errors.some((error) => touches(error, each)));
    for (const each of innermost(broken.length > 0 ? broken : faulty)) {
      const { slot } = each;
      const { site } = slot;
      const isResult = slot === site.result;
      // Parentheses that parse, and yet are no node, lie in a string or a comment.
      const isText = !isResult && errors.length === 0;
      // A result between commas cannot reach beyond them, and may be meant as several arguments or a typed parameter.
      const isList = isResult && fresh.isEnclosed(each) && !site.syntaxError;
      if (slot.role === "expression" && (isText || isList)) {
        slot.mends.clear();
        slot.isExempt = true;
      } else if (!isResult) site.reason = "what a hole holds cannot stand where the replacement puts it";
      else if (slot.role === "expression") site.reason = "the replacement is not one expression, and one is needed";
      else site.reason = "the replacement would change the statements around it";
    }
  }

  #leaveBroken({ text, filled }: Attempt, errors: Span[]): void {
    const blamed = errors.flatMap((error) => blamedFor(error, filled).map((site) => ({ site, error })));
    if (blamed.length === 0) throw wouldNotParse(this.#quote(text, errors[0] as Span));
    for (const { site, error } of blamed) {
      site.reason = "the result would not parse";
      site.syntaxError ??= this.#quote(text, error);
    }
  }

  /** Takes the parentheses off the innermost doubtful slots. False if there are none. */
  #startTrial(filled: Filled[]): boolean {
    const doubtful = filled.filter(({ slot }) => this.#doubtful.has(slot) && slot.mends.has("parentheses"));
    this.#onTrial = new Set(this.#trials < mostTrials ? innermost(doubtful).map(({ slot }) => slot) : []);
    for (const slot of this.#onTrial) {
      slot.mends.delete("parentheses");
      this.#doubtful.delete(slot);
    }
    if (this.#onTrial.size > 0) this.#trials++;
    return this.#onTrial.size > 0;
  }
}

/** Afterwards each file's `rewritten` is final. */
export async function settle(parser: Parser, files: FileRewrite[]): Promise<void> {
  const oldTexts = files.map((file) => {
    const { language, text } = file.found.source;
    return { language, text, probes: file.sites.flatMap((site) => site.probes), file };
  });
  for await (const [{ file }, nodes] of probe(parser, oldTexts)) file.learn(nodes);

  let unsettled = files;
  while (unsettled.length > 0) {
    const attempts = unsettled.flatMap((file) => file.attempt() ?? []);
    unsettled = [];
    for await (const [attempt, nodes] of probe(parser, attempts))
      if (attempt.file.review(attempt, nodes)) unsettled.push(attempt.file);
  }
}
