// Parses the replacement of a rewrite, when that is text.
import { invalid } from "../../core/errors.js";
import { dedented, type Pattern, phpVariable } from "./holes.js";

/** Text, then the name of a hole, then text, and so on. It starts and ends with text. */
export type Template = string[];

const mention = /(\$\$\$|\$)([A-Z_][A-Z\d_]*)|\$\$\$(?![a-z])/g;
const stringLiteral = /(["'`])(?:\\.|(?!\1)[^\\])*\1/g;
const withoutStrings = (text: string): string => text.replace(stringLiteral, "");
/** With spaces in place of the strings, so that no offset moves. */
export const blankStrings = (text: string): string => text.replace(stringLiteral, (all) => " ".repeat(all.length));

/** The part of some code that is in no string and no brackets. */
export function outsideBrackets(code: string): string {
  let outside = "";
  let depth = 0;
  for (const character of withoutStrings(code)) {
    if ("([{".includes(character)) depth++;
    else if (")]}".includes(character)) depth--;
    else if (depth === 0) outside += character;
  }
  return outside;
}

function lacking(written: string, { names }: Pattern): Error {
  const known = Array.from(names, ([name, { isList }]) => `${isList ? "$$$" : "$"}${name}`);
  return invalid(
    `the replacement has ${written}, which the pattern does not capture.`,
    `The pattern has ${known.join(", ") || "no named hole"}. To write such text as it is, pass a function.`,
  );
}

function openBrackets(text: string): number {
  const code = withoutStrings(text);
  return code.split(/[([{]/).length - code.split(/[)\]}]/).length;
}

/** Refuses what looks like a mistyped hole, such as `$1` or `$args`, which would be written into the files as it is. */
function refuseStrayDollars(template: Template, pattern: Pattern): void {
  const unused = [...pattern.names.keys()].filter((name) => !template.includes(name));
  const text = withoutStrings(template.filter((_, index) => index % 2 === 0).join(" "));
  for (const [written, name = ""] of text.matchAll(/(?<![\w$])\$+(\w+)/g)) {
    const isMeant = /^\d/.test(name) || written.startsWith("$$$") || unused.includes(name.toUpperCase());
    if (isMeant && !pattern.given.includes(written)) throw lacking(written, pattern);
  }
}

export function templateOf(given: string, pattern: Pattern): Template {
  const text = dedented(given);
  const unnamed = [...pattern.unnamedLists];
  const template: Template = [];
  let at = 0;
  for (const { 0: written, 1: dollars = "$$$", 2: spelled, index } of text.matchAll(mention)) {
    if (phpVariable.test(written)) continue;
    // In `$NAMEAsync`, the hole is $NAME.
    const runsOn = /[a-z]/.test(text[index + written.length] ?? "");
    const fitting = [...pattern.names.keys()].filter(
      (name) => name === spelled || (runsOn && spelled?.startsWith(name)),
    );
    const name = spelled === undefined ? unnamed.shift() : fitting.sort((a, b) => b.length - a.length)[0];
    if (name === undefined) throw lacking(written, pattern);
    template.push(text.slice(at, index), name);
    at = index + dollars.length + (spelled === undefined ? 0 : name.length);
  }
  template.push(text.slice(at));
  if (unnamed.length > 0 && unnamed.length < pattern.unnamedLists.length)
    throw invalid(
      "the replacement has fewer $$$ than the pattern, so it is not clear which is which.",
      "Name them, as in $$$ARGS.",
    );
  refuseStrayDollars(template, pattern);
  if (openBrackets(text) !== openBrackets(pattern.given))
    throw invalid("the replacement's brackets do not balance.", "Close each one that it opens.");
  return template;
}
