import { ignoring } from "../../../core/trace.js";
import type { ExclusiveDuties } from "../../../runtime/exclusive/duties.js";
import { serverNames } from "../../../sdk/tools/source.js";
import { toolName } from "../../tool.js";
import { Exclusive, exclusiveAdvice, nativeTools } from "../exclusive/exclusive.js";
import { readFormatterSetting } from "../exclusive/formatter-config.js";
import { formattersOf } from "../exclusive/formatters.js";
import { withoutNativeTools } from "../exclusive/wording.js";
import { type Context, type ModelContext, requestHooks, type ToolContext } from "./api.js";
import { activeServers } from "./mcp-servers.js";

export interface ExclusiveVersion2 {
  adviceFor(agent: string): string | undefined;
  dutiesFor(context: ToolContext): ExclusiveDuties | undefined;
}

const asIdentifier = (name: string): string => name.replace(/[^\w-]/g, "_");

/** The names under which the model is offered the MCP tools that scripts can call. */
async function serverTools(host: Context): Promise<string[]> {
  const [servers, tools] = await Promise.all([activeServers(host), host.tool.list()]);
  const namespaces = new Set(serverNames(host.options.mcp, servers).map(asIdentifier));
  return tools
    .filter(({ options }) => namespaces.has(options?.namespace ?? ""))
    .map(({ name, options }) => `${options?.namespace}_${asIdentifier(name)}`);
}

async function hideTools(host: Context, { agent, tools, system }: ModelContext): Promise<void> {
  const [ofServers, { data }] = await Promise.all([serverTools(host), host.agent.get({ agentID: agent })]);
  for (const name of [...nativeTools, ...ofServers]) delete tools[name];
  // The first part is OpenCode's own prompt, unless the agent has one. The user's instructions come later.
  const [own] = system;
  if (own && !data.system) system[0] = { ...own, text: withoutNativeTools(own.text) };
}

export async function exclusiveInVersion2(host: Context): Promise<ExclusiveVersion2> {
  const exclusive = new Exclusive(host.options.exclusive);
  // Read once, so that a script cannot give itself a command by writing a config.
  const formatters = formattersOf(readFormatterSetting(host.location.directory));

  async function onRequest(request: ModelContext): Promise<void> {
    // An agent that may not use our tool, such as `explore`, keeps its own.
    if (!exclusive.covers(request.agent) || !request.tools[toolName]) return;
    // A hook that rejects would fail the user's turn.
    await hideTools(host, request).catch(ignoring("hiding OpenCode's tools"));
  }

  if (!exclusive.mistake) {
    // Otherwise a server's tools are written into the conversation, as the catalog of `execute`, for every agent alike.
    await host.mcp.transform((servers) => {
      for (const [, server] of servers.list()) server.codemode = false;
    });
  }
  for (const name of requestHooks) await host.session.hook(name, onRequest);
  await host.session.hook("compaction", ({ sessionID }) => exclusive.onCompaction(sessionID));
  return {
    adviceFor: (agent) => (exclusive.covers(agent) ? exclusiveAdvice : undefined),
    dutiesFor: (context) => exclusive.dutiesFor(context, { formatters, stopsAtFirst: true }),
  };
}
