// Where Python reaches a name through a string.

import { TextDocument } from "vscode-languageserver-textdocument";
import { wholeWord } from "../../core/text.js";
import { type Occurrence, stringAround, textBefore } from "./rename-occurrences.js";
import { byText, type Plan, Refusal, type Survey } from "./rename-plan.js";
import type { Syntax } from "./rename-syntax.js";

/** A module and its stub. */
export const twinsOf = (path: string): string[] => [path.replace(/\.pyi$/, ".py"), path.replace(/\.py$/, ".pyi")];

/** Whether it is a string in one of these lists, such as `__all__`. */
export function isListedIn(occurrence: Occurrence, lists: string[]): boolean {
  const { syntax, offset, role } = occurrence;
  if (role !== "string" || !/^[\w ,]+$/.test(stringAround(occurrence))) return false;
  const assigned = syntax.slice(syntax.around("assignment", offset)?.single.OF);
  const extended = /(\w+)\.(append|extend|remove)\([^()]*$/.exec(textBefore(occurrence))?.[1];
  return lists.includes(assigned || (extended ?? ""));
}

/**
 * Renames the name in paths such as `mock.patch("shop.cart.total")`, and in entry points such as `shop.cli:main`.
 * `holds` says whether the part before it, a module's or a class's name, has what is being renamed.
 */
export async function renamePaths(
  { inquiry, request }: Survey,
  plan: Plan,
  others: Occurrence[],
  holds: (part: string, path: string) => boolean,
): Promise<void> {
  for (const each of others) {
    if (each.role !== "string" || !/^[\w.:{}]+$/.test(stringAround(each))) continue;
    const [, call, path = "", part = ""] = /(\w+\(\s*)?f?["']([\w.:{}]*?(\w+)[.:])$/.exec(textBefore(each)) ?? [];
    // With only two parts it may as well be the name of a file, such as "settings.json".
    const isPath = /[.:]\w+[.:]$|:$/.test(path) || /^(patch|setattr|delattr)\(/.test(call ?? "");
    if (isPath && holds(part, path.slice(0, -1))) plan.rename(each);
  }
  for (const file of request.mentions.filter((each) => /\.(toml|cfg|ini)$/.test(each))) {
    const path = inquiry.tree.absolute(file);
    const { text } = await inquiry.source(path);
    const document = TextDocument.create(path, "", 0, text);
    for (const { index } of text.matchAll(wholeWord(request.name))) {
      const before = text.slice(Math.max(0, index - 200), index);
      const [, dotted = "", part = ""] = /[=:]\s*["']?([\w.:]*?(\w+))[.:]$/.exec(before) ?? [];
      const isEntryPoint = /:(\w+\.)*$/.test(before);
      if (isEntryPoint && holds(part, dotted)) plan.rename({ path, position: document.positionAt(index) });
    }
  }
}

const computedLookup =
  /\b(getattr|setattr|hasattr)\([^,\n]+,\s*[^"'\s]|\b(attrgetter|methodcaller|globals)\(|^def __getattr__/m;
const prefixedLookup = /\bgetattr\([^,\n]+,\s*f?["'](\w+)(?:\{|%s|["']\s*\+)/g;

/**
 * Refuses where the name may be looked up by a computed string. `spelled` are the strings that are just the name,
 * and `near` are the files that may put it together from a prefix, as a visitor does.
 */
export function refuseComputedNames({ request }: Survey, spelled: Occurrence[], near: Set<Syntax>): void {
  const { name } = request;
  for (const each of spelled) {
    const isKey = /(\w\[|\.(get|pop|setdefault)\(\s*)["']$/.test(textBefore(each));
    const isNamespace = /(__dict__|(globals|vars)\(\w*\))(\[|\.\w+\(\s*)["']$/.test(textBefore(each));
    if (isNamespace || (!isKey && computedLookup.test(each.syntax.text)))
      throw new Refusal(each, `"${name}" is a string, in a file that looks names up by strings.`, byText);
  }
  for (const syntax of near) {
    for (const { 1: prefix = "", index } of syntax.text.matchAll(prefixedLookup)) {
      if (/[^_]/.test(prefix) && name.startsWith(prefix))
        throw new Refusal(syntax.at(index), `getattr puts such names together from "${prefix}".`, byText);
    }
  }
}
