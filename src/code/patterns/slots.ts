// A slot is a result, or a hole in one, that must keep its role in the new text. A mend is what is added so that it does.
import { contains, type Source, type Span } from "../source.js";
import type { Capture, Matched } from "./captures.js";
import type { Nodes } from "./probe.js";
import { hasBareBodies } from "./roles.js";

/** "block" is braces, and in Python lines of their own. "pass" is Python's empty body. */
export type Mend = "parentheses" | "block" | "pass" | "semicolon before" | "semicolon after";

export interface Slot {
  site: Site;
  /** The role that its old text had. Without one, the new text only has to parse. */
  role?: "expression" | "item" | "statement" | "body";
  mends: Set<Mend>;
  /** It turned out not to stand where an expression does, but in a string, say, or among parameters. */
  isExempt?: boolean;
}

/** A match, and what has been decided about it. */
export class Site implements Matched {
  readonly start: number;
  readonly end: number;
  readonly captures: Map<string, Capture>;
  readonly inner: Site[] = [];
  /** How many levels of matches lie inside it. */
  height = 0;
  readonly result: Slot = { site: this, mends: new Set() };
  readonly #holes = new Map<number, Slot>();
  readonly #holeRoles = new Map<string, Slot["role"]>();
  startsStatement = false;
  startsBlock = false;
  /** What the script's function returned. It is called only once. */
  returned?: { text: string | undefined };
  /** Why it is left as it was. */
  reason?: string;
  /** The line on which its result failed to parse, before any mend. */
  syntaxError?: string;
  isMended = false;

  constructor({ start, end, captures }: Matched) {
    this.start = start;
    this.end = end;
    this.captures = captures;
  }

  /** The spans of the old text that `learnRoles` asks about. */
  get probes(): Span[] {
    return [this, ...Array.from(this.captures.values(), (capture) => capture.nodes[0] ?? capture)];
  }

  learnRoles({ text, language }: Source, nodes: Nodes): void {
    const role = (["body", "statement", "member", "expression"] as const).find((each) => nodes.has(this, each));
    this.result.role = role === "member" ? undefined : role;
    const starts = (each: "statement" | "body" | "block"): boolean => nodes.startingAt(this.start, each).length > 0;
    this.startsStatement = starts("statement") && !starts("body");
    this.startsBlock = starts("block");
    for (const [name, capture] of this.captures) {
      const isNamedOrSpread = /^(\.\.\.|\*|\w+\s*[=:](?![=:>]))/.test(text.slice(capture.start, capture.end));
      if (nodes.has(capture, "expression")) this.#holeRoles.set(name, "expression");
      else if (nodes.has(capture, "item") && isNamedOrSpread) this.#holeRoles.set(name, "item");
      else if (hasBareBodies(language) && nodes.startingAt(capture.start, "statement").length > 0)
        this.#holeRoles.set(name, "statement");
    }
  }

  /** The slot of the hole that stands at `index` in the template. */
  hole(index: number, name: string): Slot {
    const slot = this.#holes.get(index) ?? { site: this, role: this.#holeRoles.get(name), mends: new Set() };
    this.#holes.set(index, slot);
    return slot;
  }
}

/** Makes a site of each match, and puts it among the `inner` ones of the match around it. */
export function sitesOf(matches: Matched[]): { all: Site[]; outermost: Site[] } {
  const all = matches.map((matched) => new Site(matched));
  const outermost: Site[] = [];
  const around: Site[] = [];
  for (const site of all) {
    while (around.length > 0 && !contains(around.at(-1) as Site, site)) around.pop();
    (around.at(-1)?.inner ?? outermost).push(site);
    around.push(site);
  }
  for (const site of all.toReversed())
    for (const { height } of site.inner) site.height = Math.max(site.height, height + 1);
  return { all, outermost };
}
