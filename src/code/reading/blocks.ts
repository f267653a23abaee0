// The parts of a file that are read as a whole: its declarations, and the tests that are written as calls.
import { oneLine } from "../../core/text.js";
import type { Codebase } from "../codebase.js";
import { kinds } from "../declaration-rules.js";
import type { Declared } from "../declarations.js";
import { leadStart } from "../editing/definition.js";
import { type Parsed, parseAll } from "../editing/parsed.js";
import { type CodeFile, sourcesOf } from "../files.js";
import { isScript, type Language } from "../languages.js";
import type { Rules } from "../scan.js";
import type { Found } from "../scan-output.js";
import { outerFirst, type Source } from "../source.js";
import type { Declaration, Definition } from "../types.js";

export type Block = Pick<Declared, "declaration" | "span">;

/** A block of more lines than this is not printed whole for the sake of one match. */
export const longBlockLines = 80;
export const lineCount = ({ line, endLine }: Declaration): number => endLine - line + 1;

const groupKinds = ["class", "module", "impl", "trait", "suite"];
/** Its members are read one at a time. */
export const isGroup = ({ kind }: Declaration): boolean => groupKinds.includes(kind);

export const isTestFile = (file: string): boolean =>
  /(^|\/)(tests?|specs?|__tests__)(\/|\.\w+$)|(^|\/)test_[^/]*$|[._-](test|spec)(-d)?\.\w+$|Tests?\.\w+$/.test(file);

/** Finds calls such as `it("adds", …)`, and captures the title. */
function testRules(language: Language): Rules {
  const titled = (strings: string) => ({ has: { ...kinds(strings), nthChild: 1, pattern: "$TITLE" } });
  if (isScript(language)) {
    const callee = { field: "function", regex: String.raw`^((t\.)?[xf]?(describe|suite|it|test|specify)\b|context$)` };
    const titleAndBody = { field: "arguments", all: [titled("string template_string"), { has: { nthChild: 2 } }] };
    return [["test", { kind: "call_expression", all: [{ has: callee }, { has: titleAndBody }] }]];
  }
  if (language !== "ruby") return [];
  const callee = { field: "method", regex: "^(describe|context|it|test|specify)$" };
  const title = { field: "arguments", ...titled("string constant scope_resolution") };
  return [["test", { kind: "call", all: [{ has: callee }, { has: title }, { has: kinds("do_block block") }] }]];
}

function testBlock(source: Source, found: Found): Block {
  const title = found.single.TITLE ?? found;
  const head = source.text.slice(found.start, title.end);
  const declaration = {
    file: source.file,
    line: source.lineAt(found.start),
    endLine: source.lineAt(found.end),
    name: oneLine(source.slice(title).replace(/^["'`]|["'`]$/g, ""), 160).toWellFormed(),
    kind: /^(\w+\.)?[xf]?(describe|suite|context)\b/.test(head) ? "suite" : "test",
    signature: oneLine(head, 160).toWellFormed(),
    exported: false,
  };
  return { declaration, span: found };
}

const wholeLines = new WeakMap<Definition, string>();

/** A definition's lines as the file has them. Its `text` lacks the first line's indentation, and what follows on the last. */
export const linesOf = (definition: Definition): string[] =>
  (wholeLines.get(definition) ?? definition.text).split("\n");

export class FileBlocks {
  readonly source: Source;
  readonly #blocks: Block[];
  readonly #definitions = new Map<Block, Definition>();

  constructor(readonly parsed: Parsed) {
    const { source, declared, spans } = parsed;
    this.source = source;
    const named = declared.filter(({ isLocal, declaration }) => !isLocal || declaration.kind !== "variable");
    const tests = spans("test").map((found) => testBlock(source, found as Found));
    this.#blocks = [...named, ...tests].sort((a, b) => outerFirst(a.span, b.span));
  }

  definitionOf(block: Block): Definition {
    const known = this.#definitions.get(block);
    if (known) return known;
    const { source } = this;
    const start = leadStart(this.parsed, block.span.start);
    const { end } = block.span;
    const definition = { ...block.declaration, text: source.slice({ start, end }).toWellFormed() };
    const lastLineEnd = source.lineStart(end) + source.lineText(end).length;
    wholeLines.set(definition, source.slice({ start: source.lineStart(start), end: lastLineEnd }).toWellFormed());
    this.#definitions.set(block, definition);
    return definition;
  }

  /** The blocks that hold the line, outermost first. A doc comment belongs to the block below it. */
  around(line: number): Block[] {
    const around = this.#blocks.filter(({ declaration }) => declaration.line <= line && line <= declaration.endLine);
    const next = this.#blocks.find(({ declaration }) => declaration.line > line);
    if (next && this.source.lineAt(leadStart(this.parsed, next.span.start)) <= line) around.push(next);
    return around;
  }

  /** The block to read for a line: a method and not its class, a type and not its field, but a smaller one in place of a long one. */
  toRead(line: number): Block | undefined {
    const around = this.around(line);
    const innermostCode = around.findLast(({ declaration }) => declaration.kind !== "field");
    const candidates = around.filter((block) => block === innermostCode || !isGroup(block.declaration));
    return candidates.find(({ declaration }) => lineCount(declaration) <= longBlockLines) ?? candidates.at(-1);
  }

  /** The test that holds the line, or else the group of tests. */
  testAround(line: number): Block | undefined {
    return this.around(line).findLast((block) => this.#isTest(block));
  }

  #isTest(block: Block): boolean {
    const { kind, name, file } = block.declaration;
    if (kind === "test" || kind === "suite") return true;
    if (kind !== "function" && kind !== "method") return false;
    if (isTestFile(file) && /(^|\.)(test|Test|Benchmark|Example|Fuzz)[^.]*$/.test(name)) return true;
    const attribute = /^\s*(#\[(\w+::)?test\b|@(Parameterized)?Test\b|\[(Test|TestMethod|TestCase|Fact|Theory)\b)/m;
    return attribute.test(this.definitionOf(block).text);
  }
}

export async function* blocksIn(codebase: Codebase, files: CodeFile[]): AsyncGenerator<FileBlocks> {
  for await (const sources of sourcesOf(codebase, files, () => true)) {
    const batch = await parseAll(codebase, sources, { withLocals: true, moreRules: testRules });
    for (const parsed of batch) yield new FileBlocks(parsed);
  }
}
