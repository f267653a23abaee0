// OpenCode 1 does not lend its `task` tool, so this does what that does with the client.

import type { PluginInput, ToolContext } from "@opencode-ai/plugin";
import { invalid } from "../../../core/errors.js";
import { ignoring } from "../../../core/trace.js";
import type { Rule } from "../../../policy/rules.js";
import { type AgentRequest, nestingError, type SubAgent } from "../../../sdk/agent/provider.js";
import { childRules, chooseAgent, firstMessage, refuseOtherDirectory, titleOf } from "../child-sessions.js";

type Client = PluginInput["client"];

interface Speaker {
  agent: string;
  model: { providerID: string; modelID: string };
  variant?: string;
}

const abortAgainMs = 250;

async function namedModel(client: Client, name: string): Promise<Omit<Speaker, "agent">> {
  const [, providerID = "", modelID = "", variant] = /^([^/]*)\/([^#]*)(?:#(.+))?/.exec(name) ?? [];
  const { data } = await client.config.providers({ throwOnError: true });
  const models = data.providers.find(({ id }) => id === providerID)?.models ?? {};
  if (Object.hasOwn(models, modelID)) return { model: { providerID, modelID }, variant };
  throw invalid(`the model ${JSON.stringify(name)} is not available in OpenCode.`, "Leave model out.");
}

async function parentModel(client: Client, { sessionID, messageID }: ToolContext): Promise<Omit<Speaker, "agent">> {
  const { data } = await client.session.message({ path: { id: sessionID, messageID }, throwOnError: true });
  const { providerID, modelID, variant } = data.info as Speaker["model"] & { variant?: string };
  return { model: { providerID, modelID }, variant };
}

async function say(client: Client, id: string, speaker: Speaker, text: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const abort = (): void => void client.session.abort({ path: { id } }).catch(ignoring("ending a sub-agent"));
  let insisting: NodeJS.Timeout | undefined;
  // An abort that comes before the session has begun its turn is lost.
  const onAbort = (): void => {
    abort();
    insisting = setInterval(abort, abortAgainMs).unref();
  };
  signal.addEventListener("abort", onAbort);
  try {
    const body = { ...speaker, parts: [{ type: "text" as const, text }] };
    const { data } = await client.session.prompt({ path: { id }, body, throwOnError: true });
    const { error } = data.info;
    if (error) throw new Error(String(error.data.message ?? error.name));
    // A turn ends on a failed call when a person has refused it.
    for (const part of data.parts)
      if (part.type === "tool" && part.state.status === "error") throw new Error(part.state.error);
    return data.parts.findLast((part) => part.type === "text")?.text ?? "";
  } finally {
    signal.removeEventListener("abort", onAbort);
    clearInterval(insisting);
  }
}

export async function prepareSubAgentInVersion1(
  { client, directory }: PluginInput,
  context: ToolContext,
  parentRules: Rule[],
  request: AgentRequest,
): Promise<SubAgent> {
  const [agents, parent, config] = await Promise.all([
    client.app.agents({ throwOnError: true }),
    client.session.get({ path: { id: context.sessionID }, throwOnError: true }),
    client.config.get({ throwOnError: true }),
  ]);
  if (parent.data.parentID) throw nestingError();
  refuseOtherDirectory(request, directory);
  const agent = chooseAgent(agents.data, request.agent);
  const usual = agent.model ? { model: agent.model } : await parentModel(client, context);
  const speaker = { agent: agent.name, ...(request.model ? await namedModel(client, request.model) : usual) };
  const withheld = ["task", "todowrite", ...(config.data.experimental?.primary_tools ?? [])];
  // The client's declarations are older than the server, which lists rules.
  const permission = await childRules(parentRules, agent.permission as unknown as Rule[], withheld);
  const body = { parentID: context.sessionID, title: titleOf(request), agent: agent.name, permission };
  let id = "";
  return {
    async answer(signal) {
      id = (await client.session.create({ body, throwOnError: true })).data.id;
      return say(client, id, speaker, firstMessage(request), signal);
    },
    correct: (complaint, signal) => say(client, id, speaker, complaint, signal),
  };
}
