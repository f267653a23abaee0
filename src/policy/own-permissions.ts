// Permissions that OpenCode does not have. They ask by default, so only a rule that names one can allow it.

import { matches, type Rule } from "./rules.js";

/**
 * - `unconfined`: a command runs outside the sandbox.
 * - `irreversible`: something is destroyed, and no copy can be kept for undo.
 * - `guarded`: a file changes that sets the rules, or that runs outside the sandbox.
 */
export const ownPermissions = ["unconfined", "irreversible", "guarded"];

/** The rules that decide one of our permissions. A wildcard's allow only lifts a wildcard's deny. */
export function ownRules(rules: Rule[], permission: string): Rule[] {
  const byDefault: Rule = { permission, pattern: "*", action: "ask", isDefault: true };
  const deciding = [byDefault];
  const named: Rule[] = [];
  for (const rule of rules) {
    if (!matches(rule.permission, permission)) continue;
    if (rule.permission === permission) named.push(rule);
    if (rule.permission === permission || rule.action !== "allow") deciding.push(rule);
    else deciding.push({ ...byDefault, pattern: rule.pattern }, ...named);
  }
  return deciding;
}

/** The same rules for a reader that knows only that the last match decides. */
export function withOwnRules(rules: Rule[]): Rule[] {
  const spelledOut = ownPermissions.flatMap((permission) =>
    ownRules(rules, permission).map(({ pattern, action }) => ({ permission, pattern, action })),
  );
  return [...rules, ...spelledOut];
}
