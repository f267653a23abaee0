export interface Rule {
  permission: string;
  pattern: string;
  action: "allow" | "ask" | "deny";
  /** Nobody wrote it: it is one of the library's defaults. */
  isDefault?: boolean;
}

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

export function isCatchAll(rule: Rule): boolean {
  return rule.pattern === "*" || rule.pattern === "**";
}

/** The rules that can decide one permission: its last catch-all, then those after it. */
export type Policy = [Rule, ...Rule[]];

export function policyFor(rules: Rule[], permission: string): Policy {
  const own = rules.filter((rule) => matches(rule.permission, permission));
  const last = own.findLastIndex(isCatchAll);
  return [own[last] ?? { permission, pattern: "*", action: "ask" }, ...own.slice(last + 1)];
}

export function ruleFor(policy: Policy, pattern: string): Rule {
  return policy.findLast((rule) => matches(rule.pattern, pattern)) ?? policy[0];
}

export function allowsAll(policy: Policy): boolean {
  return policy.every((rule) => rule.action === "allow");
}

/** Like `ruleFor`, for judging many texts. Most lack even the longest plain part of every pattern, which is quick to tell. */
export function ruleFinder(policy: Policy): (text: string) => Rule {
  const longestPart = ({ pattern }: Rule): string =>
    pattern.split(/ ?\*|\?/).reduce((a, b) => (b.length > a.length ? b : a));
  const parts = [...new Set(policy.slice(1).map(longestPart))];
  return (text) => (parts.some((part) => text.includes(part)) ? ruleFor(policy, text) : policy[0]);
}
