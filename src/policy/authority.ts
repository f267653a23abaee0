import { homedir } from "node:os";
import { homeFolder } from "../core/home.js";
import { withSlashes } from "../core/paths.js";
import type { Rule } from "./rules.js";

export type Action = "allow" | "ask" | "deny";

export interface PermissionRequest {
  permission: string;
  patterns: string[];
  /** What an answer of "always" allows from then on. */
  always: string[];
  metadata: Record<string, unknown>;
}

export interface PermissionOptions {
  /** Rules as OpenCode writes them, after its defaults. The last one that matches decides. */
  permission?: Action | Record<string, Action | Record<string, Action>>;
  /** Decides what a rule leaves to "ask"; without it those are denied. "always" lasts for the session. */
  ask?(request: PermissionRequest & { sessionID: string }): Promise<boolean | "always">;
}

/** "deny" is a rule's no, which a script may catch. "refuse" is a person's no, which ends the run. */
export type Decision = "allow" | "always" | "deny" | "refuse";

export interface Ruling {
  action: Action;
  /** In the host's words. */
  reason?: string;
}

/** What the host would say to all of these patterns together. It asks nobody. */
export type Review = (permission: string, patterns: string[]) => Promise<Ruling>;

/** Who decides what a run may do: OpenCode, or the library's options. */
export interface Authority {
  /** In order. The gate applies "allow" and "deny" itself; what no rule matches is asked. */
  rules: Rule[];
  /** What path patterns are relative to, if not the project. OpenCode uses "/" outside git. */
  patternRoot?: string;
  /** Whether a file outside the project is known by its absolute path, as in OpenCode 2. */
  namesOutsideInFull?: boolean;
  /** For a host that has more rules than it lists. Every effect is put to it, and it can only be stricter. */
  review?: Review;
  /** Whether those unlisted rules keep the agent from reading files with its shell. */
  withholdsShell?: boolean;
  /** Whether `ask` matches the patterns against rules of its own before it shows them, as OpenCode does. */
  matchesAgain?: boolean;
  /** For a reader who wrote the rules: how to allow what `rule` has denied. */
  advise?(permission: string, pattern: string, rule: Rule): string;
  /** Called for "ask", one prompt at a time. Absent when there is nobody to ask. */
  ask?(request: PermissionRequest, signal: AbortSignal): Promise<Decision>;
}

const openCodeDefaults: PermissionOptions["permission"] = {
  "*": "allow",
  external_directory: "ask",
  read: { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
};

/** `~` and `$HOME` start a pattern in the home folder, which has two names if a link leads to it. */
function withHome(pattern: string): string[] {
  const rest = /^(?:~|\$HOME)(\/.*)?$/s.exec(withSlashes(pattern));
  if (!rest) return [pattern];
  const expanded = [homedir(), homeFolder()].map((home) => withSlashes(home) + (rest[1] ?? ""));
  // A command is judged as it was written, with its `~`.
  return [...new Set([pattern, ...expanded])];
}

const entriesOf = <Value>(setting: Action | Record<string, Value>): [string, Action | Value][] =>
  typeof setting === "string" ? [["*", setting]] : Object.entries(setting);

function toRules(config: PermissionOptions["permission"] = {}): Rule[] {
  return entriesOf(config).flatMap(([permission, value]) =>
    entriesOf(value).flatMap(([written, action]) =>
      withHome(written).map((pattern) => ({ permission, pattern, action })),
    ),
  );
}

export function authorityOf({ permission, ask }: PermissionOptions, sessionID: string): Authority {
  return {
    rules: [...toRules(openCodeDefaults).map((rule) => ({ ...rule, isDefault: true })), ...toRules(permission)],
    ask:
      ask &&
      (async (request) => {
        const answer = await ask({ sessionID, ...request });
        return answer === "always" ? answer : answer === true ? "allow" : "refuse";
      }),
  };
}
