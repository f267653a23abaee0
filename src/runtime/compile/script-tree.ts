// What can be known of a script's names without running it. Scopes are not told apart: a name that is given a value
// in two places is simply unknown, which can only make the lint say less.
import type * as t from "@babel/types";
import { isCall, isCast, isMember, keyOf, range, visitValues } from "../../code/babel-tree.js";

export interface TreePosition {
  parent: t.Node;
  /** The parent's field that holds the node. */
  key: string;
}

/** A string, or a stretch of a template between its values. */
export type Text = t.StringLiteral | t.TemplateElement;

const writtenFields =
  /\.(id|params|param)$|^(Assignment(Expression|Pattern)|For(In|Of)Statement)\.left$|^(ArrayPattern|RestElement|UpdateExpression|TSParameterProperty)\./;
export const isFunction = (node: t.Node): node is t.Function => "params" in node && "body" in node;

function addTo<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

export class ScriptTree {
  readonly calls: (t.CallExpression | t.OptionalCallExpression | t.TaggedTemplateExpression)[] = [];
  readonly texts: Text[] = [];
  /** What it imports or requires. A computed name is "". */
  readonly modules: string[] = [];
  readonly #places = new Map<t.Node, TreePosition>();
  readonly #reads = new Map<string, t.Node[]>();
  readonly #writes = new Map<string, t.Node[]>();
  readonly #assignedKeys = new Set<string | undefined>();
  readonly #definedKeys = new Set<string | undefined>();
  readonly #usedKeys = new Set<string>();
  readonly #returning = new Set<t.Node | undefined>();

  constructor(private readonly program: t.Program) {
    for (const node of program.body) {
      if (node.type === "TSImportEqualsDeclaration") this.modules.push("");
      if (node.type !== "ImportDeclaration") continue;
      this.modules.push(node.source.value);
      for (const { local } of node.specifiers) addTo(this.#writes, local.name, local);
    }
    visitValues(program, (node, parent, key) => {
      if (node !== program) this.#places.set(node, { parent, key });
      this.#index(node, parent, key);
    });
  }

  #index(node: t.Node, parent: t.Node, key: string): void {
    if (node.type === "Identifier") {
      const isLabel = /^(key|property|label)$/.test(key) && !("computed" in parent && parent.computed);
      if (isLabel) this.#usedKeys.add(node.name);
      else addTo(this.#isWritten(node) ? this.#writes : this.#reads, node.name, node);
    } else if (isMember(node)) {
      if (this.#isWritten(node)) this.#assignedKeys.add(keyOf(node));
    } else if (node.type === "ReturnStatement" && node.argument) {
      this.#returning.add(this.enclosing(node, isFunction));
    } else if (isCall(node) || node.type === "TaggedTemplateExpression") {
      this.calls.push(node);
    } else if (node.type === "StringLiteral" || node.type === "TemplateElement") {
      this.texts.push(node);
    } else if ("key" in node && parent.type !== "ObjectPattern") {
      this.#definedKeys.add(keyOf(node));
    }
    const isLoader = node.type === "Import" || (node.type === "Identifier" && node.name === "require");
    const specifier = isCall(parent) ? parent.arguments[0] : undefined;
    if (isLoader) this.modules.push(specifier?.type === "StringLiteral" ? specifier.value : "");
  }

  #isWritten(node: t.Node): boolean {
    const { parent, key } = this.placeOf(node);
    if (parent.type !== "ObjectProperty") return writtenFields.test(`${parent.type}.${key}`);
    return key === "value" && this.placeOf(parent).parent.type === "ObjectPattern";
  }

  /** Where a node's value goes, past any casts around it. */
  placeOf(node: t.Node): TreePosition {
    let place = this.#places.get(node);
    while (place && isCast(place.parent)) place = this.#places.get(place.parent);
    return place ?? { parent: node, key: "" };
  }

  enclosing(node: t.Node, isWanted: (node: t.Node) => boolean): t.Node | undefined {
    let outer = this.#places.get(node)?.parent;
    while (outer && !isWanted(outer)) outer = this.#places.get(outer)?.parent;
    return outer;
  }

  /** Every name that the script declares or assigns. */
  get ownNames(): string[] {
    return [...this.#writes.keys()];
  }

  /** Whether a path such as ["fs", "read"] still means what the globals say. */
  isGlobal([root = "", ...keys]: string[]): boolean {
    return !this.#writes.has(root) && ![root, ...keys].some((key) => this.assignsKey(key));
  }

  /** As in `anything.key = …`. */
  assignsKey(key: string): boolean {
    return this.#assignedKeys.has(key);
  }

  /** Whether an object or a class of the script's own may have this member. */
  definesKey(key: string): boolean {
    return this.assignsKey(key) || this.#definedKeys.has(key);
  }

  mentions(pattern: RegExp): boolean {
    return [...this.#reads.keys(), ...this.#usedKeys].some((name) => pattern.test(name));
  }

  /** Whether it may replace globals wholesale, as `Object.assign(globalThis, …)` does. */
  get passesGlobals(): boolean {
    const reads = ["globalThis", "global"].flatMap((name) => this.#reads.get(name) ?? []);
    return reads.some((read) => keyOf(this.placeOf(read).parent) === undefined);
  }

  /** Whether nothing gets the node's value. The last statement's is the script's result. */
  isDiscarded(node: t.Node): boolean {
    const { parent } = this.placeOf(node);
    return parent.type === "ExpressionStatement" && parent !== this.program.body.at(-1);
  }

  returnsValue(fn: t.Function): boolean {
    return fn.body.type !== "BlockStatement" || this.#returning.has(fn);
  }

  /** Whether the node lies in a function that is declared and never named again. */
  isUnreachable(node: t.Node): boolean {
    const isUnused = (outer: t.Node): boolean =>
      outer.type === "FunctionDeclaration" &&
      !this.#reads.has(outer.id?.name ?? "") &&
      this.placeOf(outer).parent.type !== "ExportDefaultDeclaration";
    return this.enclosing(node, isUnused) !== undefined;
  }

  /** The declaration that gives a name its only value, if this use of the name lies in its block. */
  #declarationOf(use: t.Identifier): t.Node | undefined {
    const [write, ...others] = this.#writes.get(use.name) ?? [];
    if (!write || others.length > 0) return undefined;
    const { parent, key } = this.placeOf(write);
    const block = this.enclosing(parent, ({ type }) => /^(Program|BlockStatement|For.*|SwitchStatement)$/.test(type));
    const isInside = block && range(block).start <= range(use).start && range(use).end <= range(block).end;
    return key === "id" && isInside ? parent : undefined;
  }

  /** The expression or the function that a name stands for. */
  meaningOf(use: t.Identifier): t.Node | undefined {
    const declaration = this.#declarationOf(use);
    return declaration?.type === "VariableDeclarator" ? (declaration.init ?? undefined) : declaration;
  }

  /** Every use of a name, whatever it holds there. */
  readsOf(name: string): t.Node[] {
    return this.#reads.get(name) ?? [];
  }

  /** The uses of a variable, or none if it may hold anything but its first value. */
  usesOf({ name }: t.Identifier): t.Node[] {
    return (this.#reads.get(name) ?? []).filter((use) => this.#declarationOf(use as t.Identifier));
  }
}
