import { folded } from "../core/spelling.js";

export interface Rule {
  permission: string;
  pattern: string;
  action: "allow" | "ask" | "deny";
  /** Nobody wrote it: it is one of the library's defaults. */
  isDefault?: boolean;
  /** It denies or asks about paths, and has a `./` or a `**` that people mean to match where there is no folder. */
  isLoose?: boolean;
  /** It denies or asks about paths on a disk that ignores case, so it binds them however they are spelled. */
  ignoresCase?: boolean;
  /** Nobody wrote it for this path: it repeats, for the real folder, a rule that names this folder through a link. */
  linkedFolder?: string;
}

export const strictness = { allow: 0, ask: 1, deny: 2 };
export const pathPermissions = ["read", "edit", "external_directory"];
const optionalFolder = /(?<=^|\/)(?:\.|\*\*)\//g;

/** OpenCode's wildcards: `*` is any text, slashes too, and `?` one character. Never backtracks more than once a star. */
function fits(pattern: string, text: string): boolean {
  let p = 0;
  let star = -1;
  let resume = 0;
  for (let t = 0; t < text.length; ) {
    if (pattern[p] === "*") {
      star = ++p;
      resume = t;
      if (p === pattern.length) return true;
    } else if (pattern[p] === text[t] || pattern[p] === "?") {
      p++;
      t++;
    } else if (star < 0) {
      return false;
    } else {
      p = star;
      t = ++resume;
    }
  }
  while (pattern[p] === "*") p++;
  return p === pattern.length;
}

/** "git *" also matches a bare "git". */
export function matches(pattern: string, text: string): boolean {
  return fits(pattern, text) || (pattern.endsWith(" *") && fits(pattern.slice(0, -2), text));
}

/** Where each of the path's names begins. */
const nameStarts = (path: string): number[] => [0, ...Array.from(path.matchAll(/\//g), ({ index }) => index + 1)];

/** `path` with `./` put in wherever the pattern needs it to match, or undefined if that does not help. */
function spellingFor(pattern: string, path: string): string | undefined {
  if (fits(pattern, path)) return path;
  const isOutside = /^(\/|\.\.\/|\w:\/)/.test(path);
  if (pattern.startsWith("./") && isOutside) return undefined;
  for (const { 0: folder, index } of pattern.matchAll(optionalFolder)) {
    for (const start of nameStarts(path)) {
      if (!fits(pattern.slice(0, index), path.slice(0, start))) continue;
      const rest = spellingFor(pattern.slice(index + folder.length), path.slice(start));
      if (rest !== undefined) return `${path.slice(0, start)}./${rest}`;
    }
  }
  return undefined;
}

export function isCatchAll({ pattern, action, isLoose }: Rule): boolean {
  if (isLoose) return pattern === "**/*" && action === "deny";
  return pattern === "*" || pattern === "**";
}

/** The rules that can decide one permission: its last catch-all, then those after it. */
export type Policy = [Rule, ...Rule[]];

export function policyFor(rules: Rule[], permission: string): Policy {
  const isForPaths = pathPermissions.includes(permission);
  const deniesFolder = ({ pattern, action }: Rule): boolean => isForPaths && action === "deny" && pattern.endsWith("/");
  const isLoose = ({ pattern, action }: Rule): boolean =>
    isForPaths && action !== "allow" && pattern.search(optionalFolder) >= 0;
  const own = rules
    .filter((rule) => matches(rule.permission, permission))
    .flatMap((rule) => (deniesFolder(rule) ? [rule, { ...rule, pattern: `${rule.pattern}*` }] : rule))
    .map((rule) => (isLoose(rule) ? { ...rule, isLoose: true } : rule));
  const last = own.findLastIndex(isCatchAll);
  return [own[last] ?? { permission, pattern: "*", action: "ask" }, ...own.slice(last + 1)];
}

function matchesAsMeant({ pattern, isLoose, ignoresCase }: Rule, path: string): boolean {
  if (ignoresCase) return spellingFor(folded(pattern), folded(path)) !== undefined;
  return isLoose === true && spellingFor(pattern, path) !== undefined;
}

/** The last rule that matches as OpenCode would have it, unless a later, stricter one matches as people mean it. */
function lastRuleFor(policy: Policy, text: string): Rule {
  const asWritten = policy.findLast((rule) => matches(rule.pattern, text)) ?? policy[0];
  const asMeant = policy.findLast((rule) => rule === asWritten || matchesAsMeant(rule, text));
  return asMeant && strictness[asMeant.action] > strictness[asWritten.action] ? asMeant : asWritten;
}

/**
 * The rule that decides. One that reaches the path only through a link may loosen the catch-all, and the other rules that
 * go through that link. It loosens no other, since whoever wrote the two may not know that they name the same folder.
 */
export function ruleFor(policy: Policy, text: string): Rule {
  const rule = lastRuleFor(policy, text);
  const through = rule.linkedFolder;
  if (through === undefined) return rule;
  const sharesLink = ({ linkedFolder }: Rule): boolean =>
    linkedFolder !== undefined && (linkedFolder.startsWith(through) || through.startsWith(linkedFolder));
  const other = ruleFor(policy.filter((each) => !sharesLink(each)) as Policy, text);
  return other !== policy[0] && strictness[other.action] > strictness[rule.action] ? other : rule;
}

/** `path` with the pattern's plain parts as the pattern spells them. */
function inCaseOf(pattern: string, path: string): string {
  let respelled = path.normalize();
  for (const part of pattern.split(/[*?/]/).filter(Boolean)) {
    const anyCase = new RegExp(part.normalize().replace(/[\\^$.+()[\]{}|]/g, "\\$&"), "giu");
    respelled = respelled.replace(anyCase, () => part);
  }
  return respelled;
}

/** `text` as OpenCode must be given it, so that its own matching finds the rule that asks, and shows a prompt. */
export function spellingToAsk(policy: Policy, text: string): string {
  const { pattern, isLoose, action } = ruleFor(policy, text);
  if (action !== "allow") return (isLoose && spellingFor(pattern, text)) || text;
  // The gate asks all the same, so the disk may be one that ignores case.
  const rule = ruleFor(policy.map((each) => ({ ...each, ignoresCase: each.action === "ask" })) as Policy, text);
  if (rule.action === "allow") return text;
  return spellingFor(rule.pattern, inCaseOf(rule.pattern, text)) ?? rule.pattern;
}

export function allowsAll(policy: Policy): boolean {
  return policy.every((rule) => rule.action === "allow");
}

/** Like `ruleFor`, for judging many texts. Most lack even the longest plain part of every pattern, which is quick to tell. */
export function ruleFinder(policy: Policy): (text: string) => Rule {
  const longestPart = ({ pattern }: Rule): string =>
    pattern.split(/ ?\*|\?|\.?\//).reduce((a, b) => (b.length > a.length ? b : a));
  const comparable = policy.some((rule) => rule.ignoresCase) ? folded : (text: string): string => text;
  const parts = [...new Set(policy.slice(1).map(longestPart).map(comparable))];
  return (text) => {
    const whole = comparable(text);
    return parts.some((part) => whole.includes(part)) ? ruleFor(policy, text) : policy[0];
  };
}
