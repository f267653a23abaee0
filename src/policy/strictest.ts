// One list of rules that is as strict as each of two, for a host that takes only a list in which the last match decides.

import { mapInSlices } from "../core/queues.js";
import { matches, type Rule, strictness } from "./rules.js";

type Action = Rule["action"];

const stricter = (a: Action, b: Action): Action => (strictness[a] > strictness[b] ? a : b);
const askAll: Rule = { permission: "*", pattern: "*", action: "ask" };

/** "git *" also matches a bare "git". */
const spellings = (pattern: string): string[] => (pattern.endsWith(" *") ? [pattern, pattern.slice(0, -2)] : [pattern]);

/** Whether `wide` is sure to match all that `narrow` does. A `?` cannot stand for a `*`. */
function covers(wide: string, narrow: string): boolean {
  if (wide === narrow) return true;
  return !(wide.includes("?") && narrow.includes("*")) && spellings(narrow).every((text) => matches(wide, text));
}

/** The text before a pattern's first wildcard, and after its last. */
function plainEnds(pattern: string): { start: string; end: string } {
  const parts = pattern.split(/[*?]/);
  return { start: parts[0] ?? "", end: parts.at(-1) ?? "" };
}

/** Whether no text can match both, as far as their plain parts tell. */
function areApart(a: string, b: string): boolean {
  if (!/[*?]/.test(a)) return !matches(b, a);
  if (!/[*?]/.test(b)) return !matches(a, b);
  const differ = (first: string, second: string): boolean => {
    const { start, end } = plainEnds(first);
    const { start: otherStart, end: otherEnd } = plainEnds(second);
    const startAlike = start.startsWith(otherStart) || otherStart.startsWith(start);
    return !startAlike || !(end.endsWith(otherEnd) || otherEnd.endsWith(end));
  };
  return spellings(a).every((first) => spellings(b).every((second) => differ(first, second)));
}

/** The pattern for what both match, where one of them is it. */
function overlap(a: string, b: string): string | undefined {
  if (covers(b, a)) return a;
  return covers(a, b) ? b : undefined;
}

/** `others` as they apply to what `rule` matches, none of them milder than `rule`. */
function within(rule: Rule, others: Rule[]): Rule[] {
  let narrowed: Rule[] = [];
  for (const other of others) {
    if (areApart(rule.permission, other.permission) || areApart(rule.pattern, other.pattern)) continue;
    const permission = overlap(rule.permission, other.permission);
    const pattern = overlap(rule.pattern, other.pattern);
    let action = stricter(rule.action, other.action);
    if (permission === rule.permission && pattern === rule.pattern) narrowed = [];
    if (permission === undefined || pattern === undefined) {
      // No pattern says just where the two meet, so this one takes in more, and may only tighten.
      if (action === rule.action) continue;
      action = narrowed.map((earlier) => earlier.action).reduce(stricter, action);
    }
    narrowed.push({ permission: permission ?? rule.permission, pattern: pattern ?? rule.pattern, action });
  }
  // Exceptions that all say what the first rule says add nothing.
  return narrowed.every(({ action }) => action === narrowed[0]?.action) ? narrowed.slice(0, 1) : narrowed;
}

/** Decides everything, and never more mildly than either list. What no rule of a list matches, that list asks about. */
export async function strictestOf(first: Rule[], second: Rule[]): Promise<Rule[]> {
  // Every rule meets every other, and a config may have hundreds.
  return (await mapInSlices([askAll, ...first], (rule) => within(rule, [askAll, ...second]))).flat();
}
