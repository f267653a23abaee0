// What a sub-agent is in both versions of OpenCode: a child session.

import { CodeModeError, invalid } from "../../core/errors.js";
import { realOrNothing } from "../../core/files.js";
import { oneLine } from "../../core/text.js";
import { withOwnRules } from "../../policy/own-permissions.js";
import type { Rule } from "../../policy/rules.js";
import { strictestOf } from "../../policy/strictest.js";
import type { AgentRequest } from "../../sdk/agent/provider.js";
import { questionNames } from "./own-prompts.js";

export interface ListedAgent {
  name: string;
  mode: string;
  hidden?: boolean;
}

export function chooseAgent<Agent extends ListedAgent>(agents: Agent[], name: string): Agent {
  const usable = agents.filter(({ mode }) => mode !== "primary");
  const chosen = usable.find((agent) => agent.name === name);
  if (chosen) return chosen;
  const names = usable.filter(({ hidden }) => !hidden).map((agent) => agent.name);
  throw invalid(
    `OpenCode has no sub-agent ${JSON.stringify(name)}.`,
    `Its sub-agents are: ${names.join(", ") || "none"}.`,
  );
}

/** Version 2 keeps a child in its parent's folder. Version 1 would load the other folder's plugins, unconfined. */
export function refuseOtherDirectory({ directory }: AgentRequest, own: string): void {
  if (directory === realOrNothing(own)) return;
  const message = "OpenCode cannot start a sub-agent in another directory.";
  throw new CodeModeError("UNSUPPORTED", message, "Leave directory out, and name the folder in the prompt.");
}

/** OpenCode's own tools let a child do what its parent's agent may not. `withheld` are permissions that no child has. */
export async function childRules(parent: Rule[], child: Rule[], withheld: string[]): Promise<Rule[]> {
  const denials = withheld.map((permission): Rule => ({ permission, pattern: "*", action: "deny" }));
  const questions = questionNames.map((permission): Rule => ({ permission, pattern: "*", action: "ask" }));
  return [...(await strictestOf(withOwnRules(parent), withOwnRules(child))), ...denials, ...questions];
}

export const titleOf = ({ prompt, agent }: AgentRequest): string => `${oneLine(prompt, 60)} (@${agent} subagent)`;

export function firstMessage({ prompt, schema }: AgentRequest): string {
  if (!schema) return prompt;
  return `${prompt}\n\nA program reads your final message. Make it JSON that fits this schema, and nothing else:\n${JSON.stringify(schema)}`;
}
