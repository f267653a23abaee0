// The relative paths in JavaScript and TypeScript. Where a string stands says what it is relative to.
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { type ParserPlugin, parse } from "@babel/parser";
import type * as t from "@babel/types";
import { attempt } from "../../core/trace.js";
import { isCall, isCast, pathOf, range, visitValues } from "../babel-tree.js";
import { Anchors, folderOfUrl, joinsPaths, ownFolderSource } from "./anchors.js";
import { type Anchor, type Base, type Literals, literalAt, type PathLiteral, startsWithDots } from "./literals.js";

/** The language's own loaders, such as `import()`, `require.resolve()` and `import.meta.glob()`. */
const ownLoader = /^(import|require)(\.|$)/;

/** Whether a function's name says that it replaces or loads a module, as `vi.mock` and `jest.requireActual` do. */
function takesModule(callee: string, path: string): boolean {
  if (/mock(.*module)?$/i.test(callee)) return true;
  // Something like `importCsv("./rows.csv")` reads a file.
  return /import|require/i.test(callee) && /^(\.[cm]?[jt]sx?)?$/.test(posix.extname(path));
}

const tripleSlash = /^\/\/\/\s*<reference\s+path\s*=\s*["']([^"'\n]+)/dgm;

/** What may lie between a string and the call that it is given to. */
const isContainer = (node: t.Node): boolean =>
  isCast(node) || /^(ArrayExpression|ObjectExpression|ObjectProperty)$/.test(node.type);

class Script {
  readonly #parents = new Map<t.Node, t.Node>();
  readonly #anchors: Anchors;
  /** The names that come from a package. Node's own functions take paths from the working folder, so they do not count. */
  readonly #packageNames = new Set<string>();
  /** The strings that have been accounted for as a part of something larger. */
  readonly #taken = new Set<t.Node>();
  readonly found: Literals = { paths: [], ownFolderUses: [] };

  constructor(
    private readonly text: string,
    program: t.Program,
  ) {
    const values: t.Node[] = [];
    visitValues(program, (node, parent, key) => {
      if (node !== program) this.#parents.set(node, parent);
      if (node.type === "VariableDeclarator") this.#noteVariable(node);
      const isLabel = /^(id|key|property)$/.test(key) && node.type === "Identifier";
      if (!isLabel) values.push(node);
    });
    for (const node of program.body) if (node.type === "ImportDeclaration") this.#addImport(node);
    this.#anchors = new Anchors(this.#parents, (node) => this.#source(node));
    for (const node of values) this.#addAfterAnchor(node);
    for (const node of values) if (!this.#taken.has(node)) this.#addString(node);
  }

  #source(node: t.Node): string {
    const { start, end } = range(node);
    return end - start > 200 ? "" : this.text.slice(start, end).replace(/\s+/g, "");
  }

  #notePackage(specifier: string, names: string[]): void {
    if (startsWithDots(specifier) || isBuiltin(specifier)) return;
    for (const name of names) this.#packageNames.add(name);
  }

  #noteVariable({ id, init }: t.VariableDeclarator): void {
    if (!init || id.type !== "Identifier") return;
    const source = this.#source(init);
    const required = /^require\(["']([^"']+)/.exec(source)?.[1];
    if (required) this.#notePackage(required, [id.name]);
  }

  #addImport({ source, specifiers }: t.ImportDeclaration): void {
    const names = specifiers.map(({ local }) => local.name);
    this.#notePackage(source.value, names);
    if (startsWithDots(source.value)) this.found.paths.push(...this.#literalOf(source, "file", true));
  }

  /** The fixed start of a string, without its quote. Where more is added to it, only its whole folders are a path. */
  #headOf(node: t.Node | undefined): { start: number; text: string } | undefined {
    const element = node?.type === "TemplateLiteral" ? node.quasis[0] : node;
    if (!node || !element) return undefined;
    const { start, end } = range(element);
    if (element.type === "TemplateElement") {
      const text = this.text.slice(start, end);
      return { start, text: element.tail ? text : text.replace(/[^/]*$/, "") };
    }
    if (element.type !== "StringLiteral") return undefined;
    const text = this.text.slice(start + 1, end - 1);
    const isContinued = this.#wholeOf(node) !== node && range(this.#wholeOf(node)).end > end;
    return { start: start + 1, text: isContinued ? text.replace(/[^/]*$/, "") : text };
  }

  /** The sum that a string is a part of, or else itself. */
  #wholeOf(node: t.Node): t.Node {
    const parent = this.#parents.get(node);
    return parent?.type === "BinaryExpression" && parent.operator === "+" ? this.#wholeOf(parent) : node;
  }

  #literalOf(node: t.Node, base: Base, isModule: boolean): PathLiteral[] {
    const head = this.#headOf(node);
    return head ? literalAt(head.start, head.text, base, isModule && !/[^.]\/$/.test(head.text)) : [];
  }

  /** As in `join(__dirname, "..", "data")`, `__dirname + "/data"` and a template that does the same. */
  #addAfterAnchor(folder: t.Node): void {
    const anchor = this.#anchors.of(folder);
    if (!anchor || (anchor.path === "" && anchor.up === 0)) return;
    const parent = this.#parents.get(folder);
    // The "." in `new URL(".", import.meta.url)` goes on meaning the file's folder.
    if (ownFolderSource.test(this.#source(folder))) visitValues(folder, (node) => this.#taken.add(node));
    if (!parent || (parent.type === "VariableDeclarator" && parent.id.type === "Identifier")) return;
    let paths: PathLiteral[] = [];
    if (isCall(parent) && parent.arguments[0] === folder && joinsPaths(this.#source(parent.callee)))
      paths = this.#joined(parent.arguments.slice(1));
    else if (parent.type === "BinaryExpression" && parent.left === folder) paths = this.#appended(anchor, parent.right);
    else if (parent.type === "TemplateLiteral")
      paths = this.#appended(anchor, parent.quasis[parent.expressions.indexOf(folder as t.Expression) + 1]);
    this.found.paths.push(...paths.map((literal) => ({ ...literal, anchor })));
    if (paths.length === 0 && anchor.path === "") this.found.ownFolderUses.push(range(folder).start);
  }

  #appended({ endsInSlash }: Anchor, node: t.Node | undefined): PathLiteral[] {
    return [...this.#afterSlash(node), ...(endsInSlash && node ? this.#literalOf(node, "file", false) : [])];
  }

  #afterSlash(node: t.Node | undefined): PathLiteral[] {
    const head = this.#headOf(node);
    return head?.text.startsWith("/") ? literalAt(head.start + 1, head.text.slice(1), "file", false) : [];
  }

  /** The path that the leading strings among these arguments make together. */
  #joined(parts: t.Node[]): PathLiteral[] {
    const literals: PathLiteral[] = [];
    for (const part of parts) {
      const [literal] = [...this.#literalOf(part, "file", false), ...this.#afterSlash(part)];
      if (!literal) break;
      this.#taken.add(part);
      literals.push(literal);
      if (literal.end < range(part).end - 1) break;
    }
    const [first, second] = literals;
    if (!first || !second) return literals;
    const last = literals.at(-1) as PathLiteral;
    const opening = this.text[range(parts[0] as t.Node).start];
    const closing = this.text[range(parts[literals.length - 1] as t.Node).end - 1];
    // One new text takes the place of all of them, so they must start and end with the same quote.
    if (opening !== closing) return [];
    const path = posix.join(...literals.map((literal) => literal.path));
    return [{ ...first, end: last.end, path, separator: `${opening}, ${opening}` }];
  }

  #addString(node: t.Node): void {
    if (node.type !== "StringLiteral" && node.type !== "TemplateLiteral") return;
    const whole = this.#wholeOf(node);
    if (range(whole).start !== range(node).start) return;
    const parent = this.#parents.get(whole);
    const isUrl = parent?.type === "NewExpression" && /(^|\.)URL$/.test(this.#source(parent.callee));
    const base = isUrl && parent.arguments[0] === whole ? this.#anchors.of(parent.arguments[1]) : undefined;
    if (base) {
      const anchor = folderOfUrl(base);
      // A URL needs a slash to name a folder, unless it ends in dots.
      for (const literal of this.#literalOf(node, "file", false))
        this.found.paths.push({ ...literal, anchor, path: literal.path.replace(/(?<=^|\/)\.\.?$/, "$&/") });
      return;
    }
    const path = this.#headOf(node)?.text ?? "";
    if (startsWithDots(path)) this.found.paths.push(...this.#literalOf(node, this.#baseOf(whole, path), true));
  }

  #baseOf(string: t.Node, path: string): Base {
    let argument = string;
    let outer = this.#parents.get(argument);
    while (outer && isContainer(outer)) {
      argument = outer;
      outer = this.#parents.get(argument);
    }
    if (!outer) return "unknown";
    const isSpecifier = "source" in outer ? outer.source === string : outer.type === "TSExternalModuleReference";
    if (isSpecifier) return "file";
    if (!isCall(outer)) return "unknown";
    const callee = this.#source(outer.callee);
    if (ownLoader.test(callee) && outer.arguments[0] === argument) return "file";
    const [root] = pathOf(outer.callee);
    if (root === undefined) return "unknown";
    if (takesModule(callee, path)) return "file if found";
    // A package may look for its caller's file, as proxyquire does, or be compiled with it, as an Angular component is.
    return this.#packageNames.has(root) ? "either" : "unknown";
  }
}

/** Undefined if the text does not parse. */
export function parseScript(file: string, text: string): t.File | undefined {
  const plugins: ParserPlugin[] = ["typescript", "decorators-legacy", "decoratorAutoAccessors"];
  // There `<T>value` is a cast.
  if (!/\.[cm]?ts$/.test(file)) plugins.push("jsx");
  const options = { sourceType: "unambiguous", errorRecovery: true, attachComment: false, plugins } as const;
  return attempt("parsing a script", () => parse(text, options));
}

/** Undefined if the text does not parse. */
export function literalsOfScript(file: string, text: string): Literals | undefined {
  const parsed = parseScript(file, text);
  if (!parsed) return undefined;
  const { found } = new Script(text, parsed.program);
  for (const match of text.matchAll(tripleSlash))
    found.paths.push(...literalAt(match.indices?.[1]?.[0] ?? 0, match[1] ?? "", "file", false));
  return found;
}
