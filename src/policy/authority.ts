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
  permission?: Record<string, Action | Record<string, Action>>;
  /** Decides what a rule leaves to "ask"; without it those are denied. "always" lasts for the session. */
  ask?(request: PermissionRequest & { sessionID: string }): Promise<boolean | "always">;
}

/** "deny" is a rule's no, which a script may catch. "refuse" is a person's no, which ends the run. */
export type Decision = "allow" | "always" | "deny" | "refuse";

/** Who decides what a run may do: OpenCode, or the library's options. */
export interface Authority {
  /** In order. The gate applies "allow" and "deny" itself; what no rule matches is asked. */
  rules: Rule[];
  /** What path patterns are relative to, if not the project. OpenCode uses "/" outside git. */
  patternRoot?: string;
  /** Whether `ask` matches the patterns against rules of its own before it shows them, as OpenCode does. */
  matchesAgain?: boolean;
  /** Called for "ask", one prompt at a time. Absent when there is nobody to ask. */
  ask?(request: PermissionRequest, signal: AbortSignal): Promise<Decision>;
}

const openCodeDefaults: PermissionOptions["permission"] = {
  "*": "allow",
  external_directory: "ask",
  read: { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
};

function toRules(config: PermissionOptions["permission"] = {}): Rule[] {
  return Object.entries(config).flatMap(([permission, value]) =>
    Object.entries(typeof value === "string" ? { "*": value } : value).map(([pattern, action]) => ({
      permission,
      pattern,
      action,
    })),
  );
}

export function authorityOf({ permission, ask }: PermissionOptions, sessionID: string): Authority {
  return {
    rules: [...toRules(openCodeDefaults), ...toRules(permission)],
    ask:
      ask &&
      (async (request) => {
        const answer = await ask({ sessionID, ...request });
        return answer === "always" ? answer : answer === true ? "allow" : "refuse";
      }),
  };
}
