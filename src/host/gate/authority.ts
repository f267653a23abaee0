import type { Rule } from "../../sdk/rules.js";
import type { HostOptions, PermissionRequest } from "../types.js";

/** "deny" is a rule's no, which a script may catch. "refuse" is a person's no, which ends the run. */
export type Verdict = "allow" | "always" | "deny" | "refuse";

/** Who decides what a run may do: OpenCode, or the library's options. */
export interface Authority {
  /** In order. The gate applies "allow" and "deny" itself; what no rule matches is asked. */
  rules: Rule[];
  /** What path patterns are relative to, if not the project. OpenCode uses "/" outside git. */
  patternRoot?: string;
  /** Whether `ask` matches the patterns against rules of its own before it shows them, as OpenCode does. */
  matchesAgain?: boolean;
  /** Called for "ask", one prompt at a time. Absent when there is nobody to ask. */
  ask?(request: PermissionRequest, signal: AbortSignal): Promise<Verdict>;
}

const openCodeDefaults: HostOptions["permission"] = {
  "*": "allow",
  external_directory: "ask",
  read: { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
};

function toRules(config: HostOptions["permission"] = {}): Rule[] {
  return Object.entries(config).flatMap(([permission, value]) =>
    Object.entries(typeof value === "string" ? { "*": value } : value).map(([pattern, action]) => ({
      permission,
      pattern,
      action,
    })),
  );
}

export function authorityOf({ permission, ask }: HostOptions, sessionID: string): Authority {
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
