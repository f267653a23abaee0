// Judges whether a slot has its role in the new text, and which mend would give it that.
import { isScript, type Language } from "../languages.js";
import type { Span } from "../source.js";
import { continuesLine, type Filled } from "./mends.js";
import type { Nodes } from "./probe.js";
import type { Mend } from "./slots.js";
import { blankStrings, outsideBrackets } from "./template.js";

/** A mend to try, or "unmendable". */
export type Fault = Mend | "unmendable";

/** How far around a slot its neighbouring tokens are looked for. */
const reach = 2000;
const scriptGap = /(?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*/y;
const hashGap = /(?:\s|#.*)*/y;
const withSemicolons: Language[] = ["c", "cpp", "java", "csharp", "php", "rust"];

/** A file's new text. */
export class NewText {
  constructor(
    readonly language: Language,
    readonly text: string,
  ) {}

  /** The offset of the first token at or after `at`. */
  #nextToken(at: number): number {
    const gap = this.language === "python" || this.language === "ruby" ? hashGap : scriptGap;
    gap.lastIndex = at;
    return at + (gap.exec(this.text)?.[0].length ?? 0);
  }

  #before = ({ start }: Span): string => this.text.slice(Math.max(0, start - reach), start);
  #after = ({ end }: Span): string => this.text.slice(end, end + reach);
  #slice = ({ start, end }: Span): string => this.text.slice(start, end);

  /** Without the space and the comments at its edges. A line's comment stays if it has swallowed the code after it. */
  #codeOf(span: Span): Span {
    const start = Math.min(this.#nextToken(span.start), span.end);
    let code = this.#slice({ start, end: span.end }).trimEnd();
    if (code.endsWith("*/") && code.includes("/*")) code = code.slice(0, code.lastIndexOf("/*"));
    const lineComment = this.language === "python" ? /\s#[^\n"']*$/ : /\s\/\/[^\n"'`]*$/;
    if (/^[ \t]*(\n|$)/.test(this.#after(span))) code = code.replace(lineComment, "");
    return { start, end: start + code.trimEnd().length };
  }

  /** With the parentheses that stand directly around it, as in Python's `sum(x for x in y)`. */
  #widened(span: Span): Span | undefined {
    const before = this.#before(span);
    const opening = before.trimEnd();
    const closing = /^\s*\)/.exec(this.#after(span))?.[0];
    if (!closing || !opening.endsWith("(")) return undefined;
    return { start: span.start - (before.length - opening.length) - 1, end: span.end + closing.length };
  }

  /** As much of the statement after the slot as is surely part of it, if the two could be read as one. */
  #nextStatement({ start, end, slot }: Filled): Span | undefined {
    if (!isScript(this.language) || (slot.role !== "statement" && slot.role !== "body")) return undefined;
    const next = this.#nextToken(end);
    const head = /^.[^\n;}/]{0,40}/.exec(this.text.slice(next, next + 41))?.[0] ?? "";
    const isOnSameLine = start < end && !this.#slice({ start: end, end: next }).includes("\n") && /^[^;}]/.test(head);
    const isAtRisk = !this.#slice({ start, end }).endsWith(";") && (isOnSameLine || continuesLine(this.language, head));
    return isAtRisk ? { start: next, end: next + head.trimEnd().length } : undefined;
  }

  /** Whether it is the whole of an argument, an element or the like. */
  isEnclosed(span: Span): boolean {
    return /[([{,]$/.test(this.#before(span).trimEnd()) && /^\s*[)\]},]/.test(this.#after(span));
  }

  /** The spans that `faultOf` asks the parser about. */
  probesFor(filled: Filled): Span[] {
    if (!filled.slot.role) return [];
    const code = this.#codeOf(filled);
    if (filled.slot.role === "expression" && this.#isName(code)) return [];
    // A result may be several statements, of which the first is at least this long.
    const head = /^.[^\n;}/#]*/.exec(this.#slice(code))?.[0].trimEnd() ?? "";
    const isExpression = filled.slot.role === "expression";
    const own = isExpression ? code : { start: code.start, end: code.start + head.length };
    const spans = [own, isExpression ? this.#widened(code) : this.#nextStatement(filled)];
    return spans.filter((span) => span !== undefined).filter(({ start, end }) => start < end);
  }

  /** A name holds together anywhere. So does a number, except before a dot. */
  #isName(code: Span): boolean {
    const text = this.#slice(code);
    return /^[\w$.]+$/.test(text) && !(/^\d+$/.test(text) && this.text[code.end] === ".");
  }

  /** Whether the template makes the hole a part of a name, as in `this.$A` and `get$A`. */
  #isPartOfName(span: Span): boolean {
    const startsWithWord = /^\w/.test(this.#slice(span));
    return startsWithWord && /(\w|[^.]\.|::)$/.test(this.#before(span).slice(-2));
  }

  #isMisread(code: Span, nodes: Nodes): boolean {
    if (nodes.has(code, "misread")) return true;
    const startsLikeStatement = /^(\{|(async\s+)?function\b|class\b)/.test(this.#slice(code));
    return startsLikeStatement && nodes.startingAt(code.start, "misread").length > 0;
  }

  #isOneExpression(filled: Filled, nodes: Nodes): boolean {
    const code = this.#codeOf(filled);
    const isHole = filled.slot !== filled.slot.site.result;
    // A line break before it would end a `return`, and in Python any statement.
    const startsLower = this.#slice({ start: filled.start, end: code.start }).includes("\n");
    const endsStatement = this.language === "python" ? /[^\s([{,] *$/ : /\b(return|throw|yield) *$/;
    if (startsLower && endsStatement.test(this.#before(filled))) return false;
    if (this.#isName(code) || (isHole && this.#isPartOfName(code))) return true;
    if (this.#isMisread(code, nodes)) return false;
    const bare = (): string => outsideBrackets(this.#slice(code));
    // Python's grammar lets a line end after an operator.
    if (this.language === "python" && /[^\\]\n/.test(bare()) && !this.isEnclosed(code)) return false;
    // Rust's grammar does not parse a macro's arguments.
    if (this.language === "rust" && (this.isEnclosed(code) ? !bare().includes(",") : /^[\w.:!?]+$/.test(bare())))
      return true;
    if (nodes.has(code, "expression") || (!isHole && nodes.has(code, "item"))) return true;
    const widened = this.#widened(code);
    return widened !== undefined && nodes.has(widened, "expression");
  }

  /** Whether it was a statement's start, and is now read as going on with the statement before. */
  #joinsPrevious({ slot, start, parent }: Filled, code: Span, nodes: Nodes): boolean {
    const wasMoved = parent?.start === start && parent.slot.role === "expression" && parent.slot.site !== slot.site;
    const isResult = slot === slot.site.result;
    if (!isResult || !slot.site.startsStatement || (wasMoved && parent.slot !== parent.slot.site.result)) return false;
    return continuesLine(this.language, this.#slice(code)) && nodes.startingAt(code.start, "statement").length === 0;
  }

  /** Whether it ends in a line's comment, which takes in the code that followed it. */
  #commentsOut(span: Span): boolean {
    const comment = this.language === "python" || this.language === "ruby" ? /(^|\s)#.*$/ : /(^|\s)\/\/.*$/;
    return comment.test(blankStrings(this.#slice(span))) && !/^;?[ \t]*(\n|$|\/\/|#)/.test(this.#after(span));
  }

  #lacksSemicolon(filled: Filled, code: Span, nodes: Nodes): boolean {
    const next = this.#nextStatement(filled);
    if (next && /^(else|while)\b/.test(this.#slice(next))) return !this.#slice(code).endsWith("}");
    if (next) return nodes.startingAt(next.start, "statement").length === 0;
    // These grammars supply a missing semicolon in silence.
    if (!withSemicolons.includes(this.language) || !/[^;}]$/.test(this.#slice(code))) return false;
    const following = this.text[this.#nextToken(filled.end)];
    return following !== ";" && following !== "?" && !(this.language === "rust" && following === "}");
  }

  #pythonFault(filled: Filled, code: Span, nodes: Nodes, column: number): Fault | undefined {
    const lineStart = this.#before(filled).split("\n").at(-1) as string;
    const endsLine = /^[ \t]*(#|\n|$)/.test(this.#after(filled));
    if (code.start === code.end) {
      if (lineStart.trim() !== "" || /^ *;/.test(this.#after(filled))) return "pass";
      // The grammar accepts an empty block, though Python does not.
      const next = this.#nextToken(filled.end);
      const nextColumn = next === this.text.length ? 0 : next - this.text.lastIndexOf("\n", next) - 1;
      return filled.slot.site.startsBlock && nextColumn < column ? "pass" : undefined;
    }
    if (nodes.has(code, "misread")) return "parentheses";
    if ((lineStart.trim() === "" && endsLine) || filled.slot.mends.has("block")) return undefined;
    const isCompound = /^(if|for|while|with|try|def|class|async)\b/.test(this.#slice(code));
    if (!isCompound && !outsideBrackets(this.#slice(code)).includes("\n")) return undefined;
    return filled.slot.site.startsBlock && endsLine ? "block" : "unmendable";
  }

  /** A hole that holds statements. The template may have put it where only one can stand, or before an `else`. */
  #statementsFault(filled: Filled, code: Span, nodes: Nodes): Fault | undefined {
    if (nodes.has(code, "statement")) return undefined;
    const isCutShort = nodes.startingAt(code.start, "body").length > 0;
    const isOverrun = nodes.startingAt(code.start, "statement").some(({ end }) => end > code.end + 1);
    return (isCutShort || isOverrun) && !filled.slot.mends.has("block") ? "block" : undefined;
  }

  /** `column` is where the match started on its line. */
  faultOf(filled: Filled, nodes: Nodes, column: number): Fault | undefined {
    const { role, mends, site, isExempt } = filled.slot;
    const isBare = role === undefined || role === "statement";
    if (isBare && filled.slot === site.result && this.#commentsOut(filled)) return "unmendable";
    if (!role || isExempt) return undefined;
    const code = this.#codeOf(filled);
    if (!mends.has("semicolon before") && this.#joinsPrevious(filled, code, nodes)) return "semicolon before";
    if (role === "item") return nodes.has(code, "item") ? undefined : "unmendable";
    if (role === "expression") return this.#expressionFault(filled, nodes);
    if (filled.slot !== site.result) return this.#statementsFault(filled, code, nodes);
    if (this.language === "python") return this.#pythonFault(filled, code, nodes, column);
    if (this.#isMisread(code, nodes)) return "parentheses";
    const isEmpty = code.start === code.end;
    if (role === "body" && isEmpty)
      return this.text[filled.end] === ";" && filled.start === filled.end ? undefined : "block";
    if (!mends.has("semicolon after") && this.#lacksSemicolon(filled, code, nodes)) return "semicolon after";
    return role === "body" && !nodes.has(code, "body") ? "block" : undefined;
  }

  #expressionFault(filled: Filled, nodes: Nodes): Fault | undefined {
    if (this.#isOneExpression(filled, nodes)) return undefined;
    const { mends, site } = filled.slot;
    // A hole may start a line of a template that has no semicolons.
    const startsLine = filled.slot !== site.result && /[\w)\]}"'`][ \t]*\n[ \t]*$/.test(this.#before(filled));
    const mayJoin = startsLine && continuesLine(this.language, this.#slice(filled)) && !mends.has("semicolon before");
    return mayJoin ? "semicolon before" : "parentheses";
  }
}
