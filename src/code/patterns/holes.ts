// A pattern's text: its holes, such as $A and $$$A, and its words.
import * as z from "zod/mini";
import { invalid } from "../../core/errors.js";
import { check, word } from "../../core/validate.js";
import { patternChars } from "../limits.js";

export interface Pattern {
  given: string;
  /** The pattern with a name for every hole, so that every part of a match is captured. */
  text: string;
  /** The holes that the script named. */
  names: Map<string, { isList: boolean }>;
  /** Our names for each bare $$$, in order. */
  unnamedLists: string[];
  /** Our names for PHP's own variables, which ast-grep takes for holes, and the text that each must have. */
  fixed: Map<string, string>;
  /** The words that every match contains, longest first. */
  words: string[];
  tokens: string[];
  /** The holes of `($A) =>`. Without the brackets, such a hole could take a whole list of parameters. */
  soleParameters: string[];
}

export const hole = /(\$\$\$|\$)([A-Z_][A-Z\d_]*)(?![\w$])|\$\$\$(?![\w$])/g;
export const phpVariable = /^\$(_(GET|POST|SERVER|SESSION|COOKIE|FILES|ENV|REQUEST)|GLOBALS)$/;
export const withoutHoles = (text: string): string => text.replace(hole, (all) => (phpVariable.test(all) ? all : " "));
export const isHole = (text: string): boolean => new RegExp(`^(?:${hole.source})$`).test(text);
export const wordsOf = (text: string): string[] => withoutHoles(text).match(/[\p{L}\p{N}_]+/gu) ?? [];

export const wholeWord = (text: string): RegExp => new RegExp(`(?<![\\p{L}\\p{N}_])${text}(?![\\p{L}\\p{N}_])`, "gu");

/** Words and signs, apart from those that differ between two spellings of the same code. */
export const eachToken = /[\p{L}\p{N}_$]+|[^\s,;"'`(){}]/gu;
export const tokensOf = (text: string): string[] => text.match(eachToken) ?? [];

/** Removes the indentation of a text that starts on a new line, as one in a template literal often does. */
export function dedented(given: string): string {
  const text = given.replaceAll("\r\n", "\n");
  const margin = /^\s*\n([ \t]*)/.exec(text)?.[1];
  return margin === undefined ? text : text.replaceAll(`\n${margin}`, "\n").trim();
}

export function patternOf(value: unknown): Pattern {
  if (value instanceof RegExp)
    throw invalid("a pattern is code in a string, not a RegExp.", "For text, use grep or replace.");
  const given = dedented(check(word.check(z.maxLength(patternChars)), value, "pattern")).trim();
  if (withoutHoles(given).trim() === "")
    throw invalid("the pattern holds no code.", 'Write code around the holes, such as "save($A)".');
  const names: Pattern["names"] = new Map();
  const fixed: Pattern["fixed"] = new Map();
  const unnamedLists: string[] = [];
  let unnamed = 0;
  const text = given.replace(hole, (all, dollars = "$$$", name = "_") => {
    if (!name.startsWith("_") && !phpVariable.test(all)) {
      names.set(name, { isList: dollars === "$$$" });
      return all;
    }
    const own = `CM_${unnamed++}`;
    if (all === "$$$") unnamedLists.push(own);
    if (phpVariable.test(all)) fixed.set(own, all);
    return dollars + own;
  });
  const words = [...new Set(wordsOf(given))].sort((a, b) => b.length - a.length);
  const soleParameters = text.match(/(?<=\(\s*\$)\w+(?=\s*\)\s*=>)/g) ?? [];
  return { given, text, names, unnamedLists, fixed, words, tokens: tokensOf(withoutHoles(given)), soleParameters };
}

/** Advice for a pattern that is written like a RegExp or in another tool's syntax. */
export function adviceOn({ given }: Pattern): string | undefined {
  const lower = /(\$+)([A-Z\d_]*[a-z]\w*)/.exec(given.replaceAll("$this", ""));
  if (/(^|[(,{[\s])\.\.\.\s*([),}\]]|$)/.test(given)) return "For any number of nodes write $$$, not three dots.";
  if (/\w\|\w|\.[*+]|\\[bdsw.(]/.test(given))
    return "A pattern is code, not a RegExp. Put a hole such as $F where the text varies, and filter on vars.F.";
  if (/\w\$[A-Z]/.test(given)) return "A hole stands for a whole name. Write $F alone, and filter on vars.F.";
  if (/(?<!\$)\$\$[A-Z]/.test(given)) return "A hole has one dollar, for one node, or three, for any number.";
  if (lower) return `A hole's name is in capitals: ${lower[1]}${lower[2]?.toUpperCase()}, not ${lower[0]}.`;
  return undefined;
}
