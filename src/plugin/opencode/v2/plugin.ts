import { ignoring } from "../../../core/trace.js";
import type { Authority } from "../../../policy/authority.js";
import { matches, type Rule } from "../../../policy/rules.js";
import type { CodeModeToolArgs } from "../../../runtime/types.js";
import { argumentSchema, toolName } from "../../tool.js";
import { Adapter, setsExclusive, type ToolCall } from "../adapter.js";
import { NativeWrites } from "../native-writes.js";
import { questionNames } from "../own-prompts.js";
import { readSkill } from "../skill.js";
import {
  type Context,
  type ModelContext,
  type Permission,
  requestHooks,
  type ToolContext,
  type ToolResult,
} from "./api.js";
import { activeServers, lendConnection } from "./mcp-servers.js";
import { isBlocked, Rulings } from "./rulings.js";

/** What the gate calls `bash` is `shell` here. Its rules go last, so that no rule that fits the other name decides. */
export function toRules(permissions: Permission[]): Rule[] {
  const rules = permissions.map(({ action, resource, effect }) => ({
    permission: action,
    pattern: resource,
    action: effect,
  }));
  const shell = rules.filter(({ permission }) => matches(permission, "shell"));
  return [
    ...rules,
    { permission: "bash", pattern: "*", action: "ask" },
    ...shell.map((rule) => ({ ...rule, permission: "bash" })),
  ];
}

/** The session's title, and the listed rules that bind the agent in it. */
async function lookUpSession(
  host: Context,
  { sessionID, agent }: Pick<ToolContext, "sessionID" | "agent">,
): Promise<{ title?: string; rules: Rule[] }> {
  const [{ data }, session] = await Promise.all([host.agent.get({ agentID: agent }), host.session.get({ sessionID })]);
  return { title: session.title, rules: toRules([...data.permissions, ...(session.permissions ?? [])]) };
}

/** OpenCode reviews only for a call of a tool. Until there is one, its unlisted rules count as denying everything. */
async function authorityBeforeCall(host: Context, request: ModelContext): Promise<Authority> {
  const { rules } = await lookUpSession(host, request);
  return { rules, review: async () => ({ action: "deny" }) };
}

/** The config's rules are added after those of a plugin's setup, so ours are added late, for one question. */
async function withQuestionRules<T>(
  host: Context,
  context: ToolContext,
  ask: (rules: Rule[]) => Promise<T>,
): Promise<T> {
  const asking = questionNames.map((action): Permission => ({ action, resource: "*", effect: "ask" }));
  const added = await host.agent.transform((agents) =>
    agents.update(context.agent, ({ permissions }) => void permissions.push(...asking)),
  );
  try {
    return await ask((await lookUpSession(host, context)).rules);
  } finally {
    await added.dispose();
  }
}

async function callOf(host: Context, context: ToolContext, rulings: Rulings): Promise<ToolCall> {
  const { sessionID, signal } = context;
  const [{ title, rules }, servers, shell] = await Promise.all([
    lookUpSession(host, context),
    activeServers(host),
    rulings.review("bash", ["cat *"]),
  ]);
  return {
    sessionID,
    title,
    signal,
    authority: {
      rules,
      patternRoot: host.location.directory,
      namesOutsideInFull: true,
      review: (permission, patterns) => rulings.review(permission, patterns),
      withholdsShell: shell.action !== "allow",
    },
    servers: Object.fromEntries(servers.map((name) => [name, lendConnection(name, host, rulings)])),
    agents: {
      permission: "subagent",
      prepare: async (request) =>
        (await import("../agents.js")).prepareSubAgentInVersion2(host, context, rulings, request),
    },
    ask: async (request) => rulings.assert(await (await import("../on-call.js")).withTitle(request, rulings)),
    withQuestionRules: (ask) => withQuestionRules(host, context, ask),
    isDenial: isBlocked,
    // It rejects once the call has been interrupted.
    onProgress: (progress) => void context.progress({ progress }).catch(ignoring("reporting progress")),
    tellStopped: async (result) => (await import("../on-call.js")).announceStopped(host, sessionID, result),
  };
}

async function followSessions(host: Context, adapter: Adapter): Promise<void> {
  const types = ["session.deleted", "session.execution.failed", "permission.asked", "permission.replied"];
  for await (const { type, data } of host.event.subscribe({ types })) {
    if (type === "permission.asked") adapter.ownPrompts.onOpened({ ...data, always: data.save });
    if (type === "permission.replied") adapter.ownPrompts.onAnswered(data.requestID, data.reply);
    if (type === "session.deleted") await adapter.endSession(data.sessionID).catch(console.error);
    if (type === "session.execution.failed") await adapter.stopServices(data.sessionID).catch(console.error);
  }
}

export async function setup(host: Context): Promise<() => Promise<void>> {
  const adapter = new Adapter(host.location.directory, host.options);
  // Read once, before any script has run, as OpenCode reads its config once.
  let lspSetting: ToolCall["lspSetting"];
  const exclusive = setsExclusive(host.options)
    ? await (await import("../exclusive/entry.js")).exclusiveInVersion2(host)
    : undefined;

  async function execute(args: CodeModeToolArgs, context: ToolContext): Promise<ToolResult> {
    lspSetting ??= (await import("../lsp-setting.js")).configuredLanguageServers(host.location.directory).ofHost;
    const rulings = new Rulings(host, context);
    const listening = await rulings.listen();
    const { output, images, metadata } = await callOf(host, context, rulings)
      .then((call) => adapter.run(args, { ...call, lspSetting, duties: exclusive?.dutiesFor(context) }))
      .finally(() => listening.dispose());
    const files = images.map(({ mime, url }) => ({ type: "file" as const, mime, uri: url }));
    return { content: [{ type: "text", text: output }, ...files], metadata };
  }

  const skill = await readSkill();
  await host.skill.transform((skills) => skills.get(skill.id) ?? skills.add(skill));
  const describe = async ({ tools, agent }: ModelContext): Promise<void> => {
    const tool = tools[toolName];
    // A hook that rejects would fail the user's turn.
    const servers = tool && (await activeServers(host).catch(ignoring("listing the servers")));
    if (servers) tool.description = adapter.describe(servers, exclusive?.adviceFor(agent), "subagent" in tools);
  };
  for (const name of requestHooks) await host.session.hook(name, describe);
  await host.session.hook("context", (request) => {
    if (request.tools[toolName]) adapter.warm(request.sessionID, () => authorityBeforeCall(host, request));
  });
  await host.tool.transform((tools) =>
    tools.add({
      name: toolName,
      description: adapter.describe([]),
      input: argumentSchema,
      // Otherwise the tool is only reachable from inside OpenCode's own `execute`.
      options: { codemode: false },
      execute,
    }),
  );
  const nativeWrites = new NativeWrites(host.location.directory);
  await host.tool.hook("execute.before", ({ id, tool, input }) => nativeWrites.before(id, tool, input));
  await host.tool.hook("execute.after", ({ id }) => nativeWrites.after(id));
  await host.session.hook("prompt", async ({ sessionID }) => {
    const text = await adapter.beginTurn(sessionID);
    if (!text) return;
    const news = { sessionID, text, description: "The model was told of your undo", resume: false };
    await host.session.synthetic(news).catch(ignoring("telling the model of an undo"));
  });
  followSessions(host, adapter).catch(console.error);
  return () => adapter.dispose();
}
