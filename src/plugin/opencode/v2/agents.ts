// OpenCode 2's `subagent` tool does the work. The session is made here first, so that it has its parent's limits.

import { CodeModeError } from "../../../core/errors.js";
import type { Rule } from "../../../policy/rules.js";
import { type AgentRequest, nestingError, type SubAgent } from "../../../sdk/agent/provider.js";
import { childRules, chooseAgent, firstMessage, refuseOtherDirectory, titleOf } from "../child-sessions.js";
import type { Context, Permission, ToolContext } from "./api.js";
import type { Rulings } from "./rulings.js";

/** The rest of the plugin API that sub-agents need. */
interface Sessions {
  agent: {
    list(): Promise<{
      data: { id: string; mode: string; hidden?: boolean; model?: object; permissions: Permission[] }[];
    }>;
  };
  session: {
    get(input: { sessionID: string }): Promise<{ parentID?: string; model?: object; permissions?: Permission[] }>;
    create(input: object): Promise<{ id: string }>;
  };
}

const asRule = ({ action, resource, effect }: Permission): Rule => ({
  permission: action,
  pattern: resource,
  action: effect,
});
const asPermission = ({ permission, pattern, action }: Rule): Permission => ({
  action: permission,
  resource: pattern,
  effect: action,
});

export async function prepareSubAgentInVersion2(
  host: Context,
  context: ToolContext,
  rulings: Rulings,
  request: AgentRequest,
): Promise<SubAgent> {
  const { agent: agentApi, session: sessionApi } = host as unknown as Sessions;
  const [agents, parent, parentAgent, tools] = await Promise.all([
    agentApi.list(),
    sessionApi.get({ sessionID: context.sessionID }),
    host.agent.get({ agentID: context.agent }),
    host.tool.list(),
  ]);
  if (parent.parentID) throw nestingError();
  refuseOtherDirectory(request, host.location.directory);
  const tool = tools.find(({ name, options }) => name === "subagent" && !options?.namespace);
  if (!tool) throw new CodeModeError("UNSUPPORTED", "OpenCode's subagent tool is switched off.");
  const agent = chooseAgent(
    agents.data.map((listed) => ({ ...listed, name: listed.id })),
    request.agent,
  );
  const parentRules = [...parentAgent.data.permissions, ...(parent.permissions ?? [])].map(asRule);
  const rules = await childRules(parentRules, agent.permissions.map(asRule), ["subagent"]);
  const title = titleOf(request);
  let sessionID = "";

  const say = async (prompt: string, signal: AbortSignal): Promise<string> => {
    signal.throwIfAborted();
    const input = { agent: agent.id, description: title, prompt, sessionID, model: request.model };
    // The gate has asked already, and the tool's progress would replace the script's.
    const { value } = await rulings.withoutPrompt((own) =>
      tool.execute(input, { ...own, signal, progress: async () => {} }),
    );
    const { status, output } = value.output as { status: string; output: string };
    if (status !== "completed") throw new Error("the user has moved it to the background.");
    return output;
  };
  return {
    async answer(signal) {
      const model = agent.model ?? parent.model;
      const child = await sessionApi.create({
        parentID: context.sessionID,
        title,
        agent: agent.id,
        model,
        permissions: rules.map(asPermission),
      });
      sessionID = child.id;
      return say(firstMessage(request), signal);
    },
    correct: say,
  };
}
