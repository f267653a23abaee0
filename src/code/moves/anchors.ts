// Works out the paths that a script builds from its own place, such as `ROOT` in `const ROOT = join(__dirname, "..")`.
import { posix } from "node:path";
import type * as t from "@babel/types";
import { isCall, isCast, isMember, keyOf, namesIn } from "../babel-tree.js";
import { type Anchor, ownFolder } from "./literals.js";

const ownFile: Anchor = { path: "", up: 0 };
const ownFileSource = /^(__filename|import\.meta\.(filename|url))$/;

/** The ways to write the file's own folder, without spaces. */
export const ownFolderSource =
  /^(__dirname|import\.meta\.dirname|(\w+\.)?dirname\((__filename|import\.meta\.filename|(\w+\.)?fileURLToPath\(import\.meta\.url\))\)|(\w+\.)?fileURLToPath\(newURL\(["']\.\/?["'],import\.meta\.url\)\))$/;

export const joinsPaths = (callee: string): boolean => /(^|\.)(join|resolve)$/.test(callee);

/** A URL is taken from the folder of its base, unless that ends in a slash. */
export const folderOfUrl = (base: Anchor): Anchor => (base.endsInSlash ? base : { ...base, up: base.up + 1 });

function below({ path, up }: Anchor, parts: (string | undefined)[]): Anchor | undefined {
  if (parts.length === 0 || parts.some((part) => !part || /^(\/|[\w+.-]+:)|\\/.test(part))) return undefined;
  const steps = Array<string>(path === "" ? Math.max(0, up - 1) : up).fill("..");
  if (path === "" && up === 0) return undefined;
  return { path: posix.join(path, ...steps, ...(parts as string[])), up: 0, endsInSlash: parts.at(-1)?.endsWith("/") };
}

/** For text that is added to the anchor's as it is. */
function appended(anchor: Anchor, text: string | undefined): Anchor | undefined {
  if (text?.startsWith("/")) return below(anchor, [text.slice(1)]);
  return anchor.endsInSlash ? below(anchor, [text]) : undefined;
}

function textOf(node: t.Node | undefined): string | undefined {
  if (node?.type === "TemplateLiteral" && node.expressions.length === 0) return node.quasis[0]?.value.raw;
  return node?.type === "StringLiteral" ? node.value : undefined;
}

export class Anchors {
  /** Each scope's variables, with their values where the declaration gives them. */
  readonly #scopes = new Map<t.Node, Map<string, t.Node | undefined>>();
  readonly #reassigned = new Set<string>();
  readonly #known = new Map<t.Node, Anchor | undefined>();

  constructor(
    private readonly parents: Map<t.Node, t.Node>,
    private readonly sourceOf: (node: t.Node) => string,
  ) {
    for (const [node, parent] of parents) {
      if (node.type === "VariableDeclarator") this.#addVariable(node, parent);
      if (node.type === "CatchClause") this.#declare(node, namesIn(node.param));
      if ("params" in node) this.#declare(node, (node.params as t.Node[]).flatMap(namesIn));
      if (node.type === "AssignmentExpression" || node.type === "ForOfStatement" || node.type === "ForInStatement")
        for (const name of namesIn(node.left)) this.#reassigned.add(name);
    }
  }

  #declare(scope: t.Node, names: string[], value?: t.Node): void {
    const variables = this.#scopes.get(scope) ?? new Map();
    this.#scopes.set(scope, variables);
    for (const name of names) variables.set(name, variables.has(name) ? undefined : value);
  }

  #addVariable({ id, init }: t.VariableDeclarator, declaration: t.Node): void {
    let scope = this.parents.get(declaration);
    if (scope?.type === "ExportNamedDeclaration") scope = this.parents.get(scope);
    if (scope) this.#declare(scope, namesIn(id), id.type === "Identifier" ? (init ?? undefined) : undefined);
  }

  #valueOf(name: t.Identifier): t.Node | undefined {
    if (this.#reassigned.has(name.name)) return undefined;
    for (let scope = this.parents.get(name); scope; scope = this.parents.get(scope)) {
      const variables = this.#scopes.get(scope);
      if (variables?.has(name.name)) return variables.get(name.name);
    }
    return undefined;
  }

  /** Undefined unless the expression is a path that the file's own text settles. */
  of(node: t.Node | undefined): Anchor | undefined {
    if (!node) return undefined;
    if (!this.#known.has(node)) {
      // This ends a definition that leads back to itself.
      this.#known.set(node, undefined);
      this.#known.set(node, this.#evaluate(node));
    }
    return this.#known.get(node);
  }

  #evaluate(node: t.Node): Anchor | undefined {
    if (node.type === "Identifier" || isMember(node) || isCall(node)) {
      const source = this.sourceOf(node);
      if (ownFolderSource.test(source))
        return source.includes("newURL") ? { ...ownFolder, endsInSlash: true } : ownFolder;
      if (ownFileSource.test(source)) return ownFile;
    }
    if (node.type === "Identifier") return this.of(this.#valueOf(node));
    if (isCall(node)) return this.#ofCall(this.sourceOf(node.callee), node.arguments);
    if (isMember(node)) return /^(pathname|href)$/.test(keyOf(node) ?? "") ? this.of(node.object) : undefined;
    if (node.type === "NewExpression" && this.sourceOf(node.callee) === "URL") return this.#ofUrl(node.arguments);
    // Only the whole folders of a sum's first string are mended, so a longer sum is not followed.
    if (node.type === "BinaryExpression" && node.operator === "+" && node.left.type !== "BinaryExpression") {
      const start = this.parents.get(node)?.type === "BinaryExpression" ? undefined : this.of(node.left);
      return start && appended(start, textOf(node.right));
    }
    if (node.type === "TemplateLiteral" && node.expressions.length === 1 && node.quasis[0]?.value.raw === "") {
      const start = this.of(node.expressions[0]);
      return start && appended(start, node.quasis[1]?.value.raw);
    }
    return isCast(node) ? this.of(node.expression) : undefined;
  }

  #ofUrl([path, base]: t.Node[]): Anchor | undefined {
    if (!base) return this.of(path);
    const start = this.of(base);
    return start && below(folderOfUrl(start), [textOf(path)?.replace(/(?<=^|\/)\.\.?$/, "$&/")]);
  }

  #ofCall(callee: string, [first, ...rest]: t.Node[]): Anchor | undefined {
    const start = this.of(first);
    if (!start) return undefined;
    if (/(^|\.)(fileURLToPath|normalize)$/.test(callee)) return start;
    if (/(^|\.)dirname$/.test(callee)) return { path: start.path, up: start.up + 1 };
    if (!joinsPaths(callee)) return undefined;
    const isJoin = callee.endsWith("join");
    const parts = rest.map((part) => (isJoin ? textOf(part)?.replace(/^\//, "") : textOf(part)));
    const joined = rest.length === 0 ? start : below(start, parts);
    return joined && { ...joined, endsInSlash: isJoin && joined.endsInSlash };
  }
}
