import type { Config, Hooks, PluginInput, ToolContext, ToolResult } from "@opencode-ai/plugin";
import { ignoring } from "../../../core/trace.js";
import type { Rule } from "../../../policy/rules.js";
import type { CodeModeToolArgs, Options } from "../../../runtime/types.js";
import type { McpServer } from "../../../sdk/tools/contract.js";
import { toolName } from "../../tool.js";
import { Adapter, setsExclusive, type ToolCall } from "../adapter.js";
import { usableServers } from "../mcp-servers.js";
import { NativeWrites } from "../native-writes.js";
import { skillsFolder } from "../skill.js";
import { argumentShape } from "./arguments.js";
import { addQuestionRules, askWithDetails, followPrompts } from "./prompt.js";

/** The client's declarations are older than the server, which lists rules. */
const rulesOf = (owner: object): Rule[] => (owner as { permission?: Rule[] }).permission ?? [];

/** A person can switch a server off, or on, while OpenCode runs. Its config does not show that. */
async function activeServers({ client }: PluginInput, servers: [string, McpServer][]): Promise<ToolCall["servers"]> {
  if (servers.length === 0) return {};
  const { data } = await client.mcp.status({ throwOnError: true });
  return Object.fromEntries(servers.filter(([name]) => (data[name]?.status ?? "disabled") !== "disabled"));
}

/** The session's title, and the rules that bind the agent in it. */
async function lookUpSession(
  { client }: PluginInput,
  { sessionID, agent: name }: Pick<ToolContext, "sessionID" | "agent">,
): Promise<{ title: string; rules: Rule[] }> {
  const [agents, session] = await Promise.all([
    client.app.agents({ throwOnError: true }),
    client.session.get({ path: { id: sessionID }, throwOnError: true }),
  ]);
  const agent = agents.data.find((listed) => listed.name === name);
  if (!agent) throw new Error(`OpenCode does not list the agent "${name}", so its permissions are unknown.`);
  return { title: session.data.title, rules: [...rulesOf(agent), ...rulesOf(session.data)] };
}

async function callOf(host: PluginInput, context: ToolContext, title: string): Promise<Omit<ToolCall, "servers">> {
  const { rules, title: sessionTitle } = await lookUpSession(host, context);
  return {
    sessionID: context.sessionID,
    title: sessionTitle,
    signal: context.abort,
    authority: { rules, patternRoot: context.worktree },
    agents: {
      permission: "task",
      prepare: async (request) =>
        (await import("../agents.js")).prepareSubAgentInVersion1(host, context, rules, request),
    },
    ask: (request) => askWithDetails(host, context, request),
    withQuestionRules: (ask) => ask(rules),
    isDenial: (error) => (error as Error).name === "PermissionDeniedError",
    onProgress: (progress) => context.metadata({ title, metadata: { progress } }),
    tellStopped: async (result) => (await import("../on-call.js")).amendCancelled(host, context, result),
  };
}

export async function server(input: PluginInput, options: Options = {}): Promise<Hooks> {
  const adapter = new Adapter(input.directory, options);
  const exclusive = setsExclusive(options)
    ? (await import("../exclusive/entry.js")).exclusiveInVersion1(input, options)
    : undefined;
  const nativeWrites = new NativeWrites(input.directory);
  let configured: [string, McpServer][] = [];
  let lspSetting: ToolCall["lspSetting"];

  async function execute(args: CodeModeToolArgs, context: ToolContext): Promise<ToolResult> {
    const title = String(args.description || toolName);
    context.metadata({ title });
    const [call, servers] = await Promise.all([callOf(input, context, title), activeServers(input, configured)]);
    const { images, ...reply } = await adapter.run(args, {
      ...call,
      servers,
      lspSetting,
      duties: exclusive?.dutiesFor(context),
    });
    return { ...reply, title, attachments: images.map((image) => ({ type: "file", ...image })) };
  }

  // OpenCode does not await event hooks, and exits on an unhandled rejection.
  async function logFailure(error: unknown): Promise<void> {
    const body = { service: toolName, level: "error", message: String(error) } as const;
    await input.client.app.log({ body }).catch(ignoring(`logging ${error}`));
  }

  return {
    ...exclusive?.hooks,
    async config(config: Config & { skills?: { paths?: string[] } }) {
      configured = usableServers(config.mcp ?? {});
      lspSetting = config.lsp;
      addQuestionRules(config);
      exclusive?.configure(config);
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), skillsFolder] };
    },
    tool: {
      [toolName]: {
        // Read after `config`, so that it names the MCP servers.
        get description() {
          const servers = configured.filter(([, { enabled }]) => enabled !== false).map(([name]) => name);
          return adapter.describe(servers, exclusive?.advice);
        },
        args: argumentShape(),
        execute: (args, context) => execute(args as unknown as CodeModeToolArgs, context),
      },
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      const text = await adapter.beginTurn(sessionID);
      // Parts are kept in the order of their ids.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}0`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    // This is the last hook before a request goes to the model.
    async "chat.headers"(request) {
      adapter.warm(request.sessionID, async () => ({ rules: (await lookUpSession(input, request)).rules }));
    },
    "tool.execute.before": ({ callID, tool }, { args }) => nativeWrites.before(callID, tool, args),
    "tool.execute.after": async ({ callID }) => nativeWrites.after(callID),
    async event({ event }) {
      // A call that fails gets no hook afterwards.
      const part = event.type === "message.part.updated" ? event.properties.part : undefined;
      if (part?.type === "tool" && part.state.status === "error") nativeWrites.after(part.callID);
      followPrompts(adapter.ownPrompts, event);
      if (event.type === "session.deleted") await adapter.endSession(event.properties.info.id).catch(logFailure);
      if (event.type === "session.error" && event.properties.sessionID) {
        await adapter.stopServices(event.properties.sessionID).catch(logFailure);
      }
    },
    dispose: () => adapter.dispose(),
  };
}
