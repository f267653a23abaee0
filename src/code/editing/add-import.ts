// Plans `code.addImport`: what each file lacks of a statement, and where it goes.
import { CodeModeError, invalid } from "../../core/errors.js";
import { oneLine } from "../../core/text.js";
import type { Parser } from "../codebase.js";
import { extensionOf, isScript, type Language, languageOf } from "../languages.js";
import { outerFirst, Source, type Span } from "../source.js";
import { leadStart } from "./definition.js";
import type { Planned } from "./edit.js";
import { type Binding, type Import, importRules, importsOf, narrowed } from "./import-statements.js";
import { type Parsed, parse, parseAll, refuseNewFaults, spliced } from "./parsed.js";

const withImports = { moreRules: importRules };

export function importLanguageOf(file: string): Language {
  const language = languageOf(file);
  if (language && (language === "python" || isScript(language))) return language;
  throw new CodeModeError("UNSUPPORTED", `${file} is not JavaScript, TypeScript or Python.`, "Use edit there.");
}

/** The offset of the first code from `from` on that is not white space, a semicolon or one of `skipped`. */
function skipping({ text }: Source, from: number, skipped: Span[]): number {
  const pastSpace = (at: number): number => at + (/^[\s;]*/.exec(text.slice(at))?.[0].length ?? 0);
  let at = pastSpace(from);
  for (const { start, end } of skipped.toSorted(outerFirst)) if (start === at) at = pastSpace(end);
  return at;
}

/** Parses the script's statement as the language of `file`. Throws unless it is nothing but imports. */
async function importsIn(parser: Parser, statement: string, { file, language }: Source): Promise<Parsed> {
  // Scripts indent their template literals, and Python would refuse that.
  const text = statement.trim().replace(/^[ \t]+(?=(import|from)\s)/gm, "");
  const parsed = await parse(parser, new Source(file, language, Buffer.from(text)), withImports);
  const { source, spans, faults } = parsed;
  const isAllImports = skipping(source, 0, [...spans("import"), ...spans("comment")]) === source.text.length;
  if (faults.length === 0 && isAllImports && spans("import").length > 0) return parsed;
  const example = language === "python" ? "from app.users import load" : 'import { load } from "./users.js";';
  throw invalid(`${oneLine(statement, 100)} is not an import that ${file} can have.`, `Give one such as: ${example}`);
}

function gives(present: Binding, wanted: Binding): boolean {
  if (present.module !== wanted.module || (present.isType && !wanted.isType)) return false;
  return wanted.imported === "" || (present.imported === wanted.imported && present.local === wanted.local);
}

/** Throws if the file has the name already, for something else. */
function refuseTaken({ source, declared }: Parsed, imports: Import[], { local }: Binding): void {
  if (local === "") return;
  const other =
    imports.find(({ bindings }) => bindings.some((each) => each.local === local)) ??
    declared.find(({ declaration }) => declaration.name === local)?.nameSpan;
  if (!other) return;
  const { file, line, content } = source.lineOf(other.start);
  throw invalid(
    `the name ${local} is taken, at ${file}:${line}: ${oneLine(content, 160)}`,
    "Change or remove that first, or import it under another name.",
  );
}

/** The statements that `file` lacks, each without the names that it has. */
function lacking(file: Parsed, given: Parsed): string[] {
  const imports = importsOf(file);
  const present = imports.flatMap(({ bindings }) => bindings);
  const wanted = importsOf(given);
  const statements: string[] = [];
  for (const statement of wanted) {
    const absent = statement.bindings.filter((each) => !present.some((other) => gives(other, each)));
    for (const binding of absent) refuseTaken(file, imports, binding);
    present.push(...absent);
    if (absent.length === statement.bindings.length) statements.push(given.source.slice(statement));
    else if (absent.length > 0) statements.push(narrowed(statement, absent, file.source.language));
  }
  // Where all of it is new, it goes in with its comments, such as `# noqa`.
  const isAllNew = wanted.every((each, index) => given.source.slice(each) === statements[index]);
  return isAllNew ? [given.source.text] : statements;
}

/** The last of the file's first run of imports. Imports below a function or a class may come too late for it. */
function lastImport({ source, spans, declared }: Parsed): Span | undefined {
  const imports = spans("import");
  const [first] = imports;
  if (!first) return undefined;
  const isLate = declared.some(({ span, declaration }) => span.start < first.start && declaration.kind !== "variable");
  if (isLate) return undefined;
  const end = skipping(source, first.start, [...imports, ...spans("comment")]);
  return imports.findLast(({ start }) => start < end);
}

function afterImport({ source, spans }: Parsed, { end }: Span, text: string): Source {
  const rest = /^[ \t;]*/.exec(source.text.slice(end))?.[0] ?? "";
  const at = spans("comment").find(({ start }) => start === end + rest.length)?.end ?? end + rest.length;
  const isLineEnd = at === source.text.length || source.text[at] === "\n";
  return spliced(source, { start: at, end: at }, `\n${text}${isLineEnd ? "" : "\n"}`);
}

/** Puts `text` below the header, the docstring and the directives, and above the first statement's own comment. */
function atTop(parsed: Parsed, text: string): Source {
  const { source, spans, declared } = parsed;
  const first = skipping(source, 0, [...spans("comment"), ...spans("directive")]);
  const isLead = (start: number): boolean => start === first || leadStart(parsed, start) <= first;
  const declaration = declared.find(({ span }) => span.start >= first && isLead(span.start));
  const lineAbove = source.lineText(Math.max(0, source.lineStart(first) - 1));
  const hasOwnComment = declaration !== undefined || /@ts-(expect-error|ignore)|-next-line|-ignore /.test(lineAbove);
  const end = hasOwnComment ? leadStart(parsed, first) : first;
  const start = source.text.slice(0, end).trimEnd().length;
  const gap = source.text.slice(start, end);

  const above = start === 0 ? "" : "\n\n";
  const isPythonBlock = source.language === "python" && /^(@|def |async |class )/.test(source.text.slice(first));
  let below = isPythonBlock ? "\n\n\n" : "\n\n";
  if (spans("import").some((each) => each.start === first)) below = "\n";
  if (end === source.text.length) below = start > 0 && !gap.includes("\n") ? "" : "\n";
  return spliced(source, { start, end }, above + text + below);
}

function withImport(file: Parsed, statements: string[]): Source {
  const { source } = file;
  const text = statements.join("\n");
  if (extensionOf(source.file) === "cjs" && /^import\b/m.test(text))
    throw invalid(`${source.file} is CommonJS, which has no import statement.`, 'Give: const x = require("x");');
  // Python wants these before any other statement.
  const last = /^from\s+__future__\b/m.test(text) ? undefined : lastImport(file);
  return last ? afterImport(file, last, text) : atTop(file, text);
}

export async function planImport(parser: Parser, sources: Source[], statement: string): Promise<Planned> {
  const givenAs = new Map<Language, Parsed>();
  const changed: { before: Parsed; after: Source }[] = [];
  for (const file of await parseAll(parser, sources, withImports)) {
    const { language } = file.source;
    const given = givenAs.get(language) ?? (await importsIn(parser, statement, file.source));
    givenAs.set(language, given);
    const statements = lacking(file, given);
    if (statements.length > 0) changed.push({ before: file, after: withImport(file, statements) });
  }
  const results = await parseAll(
    parser,
    changed.map(({ after }) => after),
  );
  for (const [index, { before }] of changed.entries())
    refuseNewFaults(before, results[index] as Parsed, "Add the import there with edit.");
  return { edits: changed.map(({ before, after }) => ({ before: before.source, after })), notes: [] };
}
