// Python's classes and how they inherit. Pyright has no request for that, so each base is resolved by its definition.
import type { Found } from "../scan-output.js";
import { type FilePosition, keyOf } from "./inquiry.js";
import { type Occurrence, occurrencesIn } from "./rename-occurrences.js";
import type { Survey } from "./rename-plan.js";
import type { Syntax } from "./rename-syntax.js";

export interface PythonClass extends FilePosition {
  name: string;
  syntax: Syntax;
  node: Found;
}

interface Bases {
  own: PythonClass[];
  /** As they are written. They are a library's, or unknown. */
  foreign: string[];
}

/** Whether it is a member of the class around it: declared in its body, or reached through `self`. */
export function isOwnMember({ role, scope, owner, syntax, of }: Occurrence): boolean {
  if (role === "declaration") return scope === "class";
  const isThroughSelf = /^(self|cls|super\(.*\))$/.test(syntax.slice(of));
  return owner !== undefined && ["member", "reflection"].includes(role) && isThroughSelf;
}

export const membersNamed = ({ syntax, node }: PythonClass, name: string): Occurrence[] =>
  occurrencesIn(syntax, name).filter((each) => each.owner === node && isOwnMember(each));

export class Hierarchy {
  readonly #classes = new Map<Found, PythonClass>();
  readonly #bases = new Map<PythonClass, Bases>();
  readonly #children = new Map<PythonClass, PythonClass[]>();
  /** The files that name a class whose children were sought. */
  readonly users = new Set<string>();

  constructor(private readonly survey: Survey) {}

  classOf(syntax: Syntax, node: Found): PythonClass {
    const { NAME: name = node } = node.single;
    if (!this.#classes.has(node))
      this.#classes.set(node, { ...syntax.at(name.start), name: syntax.slice(name), syntax, node });
    return this.#classes.get(node) as PythonClass;
  }

  async #classesIn(paths: string[]): Promise<PythonClass[]> {
    const { inquiry, syntaxes } = this.survey;
    const parsed = await syntaxes.of(paths.filter((path) => inquiry.tree.owns(path)));
    return parsed.flatMap((syntax) => syntax.all("class").map((node) => this.classOf(syntax, node)));
  }

  async basesOf(heir: PythonClass): Promise<Bases> {
    const known = this.#bases.get(heir);
    if (known) return known;
    const { inquiry } = this.survey;
    const { syntax, node } = heir;
    const bases: Bases = { own: [], foreign: [] };
    for (const base of syntax.all("base").filter(({ start }) => syntax.around("class", start) === node)) {
      const written = syntax.slice(base).replace(/\s/g, "");
      let definitions = await inquiry.definitions(syntax.at(base.end - 1));
      // Pyright resolves nothing in a branch that it takes for dead.
      if (definitions.length === 0) definitions = (await inquiry.probe(syntax.path, [written])).flat();
      const candidates = await this.#classesIn(definitions.map(({ path }) => path));
      const own = candidates.filter((each) => each !== heir && definitions.map(keyOf).includes(keyOf(each)));
      bases.own.push(...own);
      if (own.length === 0) bases.foreign.push(written);
    }
    this.#bases.set(heir, bases);
    return bases;
  }

  async #childrenOf(parent: PythonClass): Promise<PythonClass[]> {
    const known = this.#children.get(parent);
    if (known) return known;
    const { inquiry } = this.survey;
    const uses = await inquiry.references(parent, false);
    const paths = uses.map(({ path }) => path).filter((path) => inquiry.tree.owns(path));
    for (const path of paths) this.users.add(path);
    const children: PythonClass[] = [];
    for (const each of await this.#classesIn(paths))
      if ((await this.basesOf(each)).own.includes(parent)) children.push(each);
    this.#children.set(parent, children);
    return children;
  }

  /** With the class itself. */
  async ancestorsOf(heir: PythonClass): Promise<Set<PythonClass>> {
    const all = new Set([heir]);
    for (const each of all) for (const base of (await this.basesOf(each)).own) all.add(base);
    return all;
  }

  /** The classes that share an instance with this one: its descendants, and every ancestor of those. */
  async relativesOf(start: PythonClass): Promise<Set<PythonClass>> {
    const descendants = new Set([start]);
    for (const each of descendants) for (const child of await this.#childrenOf(each)) descendants.add(child);
    const all = new Set<PythonClass>();
    for (const each of descendants) for (const ancestor of await this.ancestorsOf(each)) all.add(ancestor);
    return all;
  }

  /** Whether `protocol` is one, and `other` has all of its members. */
  async fits(other: PythonClass, protocol: PythonClass): Promise<boolean> {
    if (!(await this.basesOf(protocol)).foreign.some((base) => /\bProtocol$/.test(base))) return false;
    const body = protocol.syntax.slice(protocol.node);
    const indent = /\n([ \t]+)\S/.exec(body)?.[1] ?? "";
    const members = body.matchAll(new RegExp(`^${indent}(?:(?:async )?def (\\w+)|(\\w+): *\\S)`, "gm"));
    const text = Array.from(await this.ancestorsOf(other), ({ syntax, node }) => syntax.slice(node)).join("\n");
    return [...members].every(([, method, field]) => {
      const name = method ?? field;
      return new RegExp(`(def |self\\.)${name}\\b|^\\s+${name}\\s*[:=]`, "m").test(text);
    });
  }
}
