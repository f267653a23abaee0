import type { Config, Hooks, PluginInput, ToolContext } from "@opencode-ai/plugin";
import { ignoring } from "../../../core/trace.js";
import { matches, type Rule } from "../../../policy/rules.js";
import type { ExclusiveDuties } from "../../../runtime/exclusive/duties.js";
import type { Options } from "../../../runtime/types.js";
import { serverNames } from "../../../sdk/tools/source.js";
import { toolName } from "../../tool.js";
import { Exclusive, exclusiveAdvice, nativeTools, RecentSessions } from "../exclusive/exclusive.js";
import { formattersOf } from "../exclusive/formatters.js";
import { withoutNativeTools } from "../exclusive/wording.js";
import { usableServers } from "../mcp-servers.js";

export interface ExclusiveVersion1 {
  hooks: Hooks;
  /** For the description, of which there is one for all agents. */
  advice: string | undefined;
  configure(config: Config): void;
  dutiesFor(context: ToolContext): ExclusiveDuties | undefined;
}

type ToolSwitches = Record<string, boolean>;

/** The request that is being made for a session, if its tools are hidden. */
interface Request {
  agent: string;
  /** The system prompt starts with the user's words in place of OpenCode's. */
  hasUsersPrompt: boolean;
}

/** The client's declarations are older than the server. */
interface Ruled {
  permission?: Rule[];
}

/** What comes after this in the system prompt is facts and the user's instructions. */
const endOfOwnPrompt = "\nYou are powered by the model named ";

/** As OpenCode decides whether to offer a tool. */
function offersTool(rules: Rule[]): boolean {
  const last = rules.findLast(({ permission }) => matches(permission, toolName));
  return !(last?.pattern === "*" && last.action === "deny");
}

/**
 * OpenCode looks each tool up in a message's switches, and lists its MCP tools to no plugin. So the answer is made
 * when a name is asked for. It comes from the prototype, which leaves a plain object for OpenCode to copy or store.
 */
function switchingOff(isHidden: (name: string) => boolean, own: ToolSwitches = {}): ToolSwitches {
  const get = (plain: object, name: string | symbol): unknown =>
    typeof name === "string" && isHidden(name) ? false : Reflect.get(plain, name);
  const kept = Object.fromEntries(Object.entries(own).filter(([name]) => !isHidden(name)));
  return Object.setPrototypeOf(kept, new Proxy({}, { get }));
}

export function exclusiveInVersion1({ client }: PluginInput, options: Options): ExclusiveVersion1 {
  const exclusive = new Exclusive(options.exclusive);
  const isForAll = options.exclusive === true;
  const requests = new RecentSessions<Request>();
  /** OpenCode's own and plugins', whose names may start as a server's do. */
  const otherTools = new Set<string>();
  let prefixes: string[] = [];
  let formatters = formattersOf(false);
  let usersPrompts = new Set<string>();

  const isHidden = (name: string): boolean =>
    nativeTools.has(name) || (!otherTools.has(name) && prefixes.some((prefix) => name.startsWith(prefix)));

  /** An agent that may not use our tool, such as `explore`, keeps its own. */
  async function hasOurTool(agent: string, sessionID: string): Promise<boolean> {
    const [agents, session] = await Promise.all([
      client.app.agents({ throwOnError: true }),
      client.session.get({ path: { id: sessionID }, throwOnError: true }),
    ]);
    const owners = [agents.data.find(({ name }) => name === agent), session.data] as (Ruled | undefined)[];
    return offersTool(owners.flatMap((owner) => owner?.permission ?? []));
  }

  // The first three are called in this order for each request. Nothing is stored with the session, so it holds for the
  // messages that OpenCode makes itself, as after a compaction, and ends when the option is taken away.
  const hooks: Hooks = {
    async "experimental.chat.messages.transform"(_, { messages }) {
      const message = messages.findLast(({ info }) => info.role === "user")?.info;
      if (message?.role !== "user") return;
      const { agent, sessionID, tools } = message;
      requests.delete(sessionID);
      if (!exclusive.covers(agent) || tools?.[toolName] === false) return;
      // A hook that rejects would fail the user's turn.
      if (await hasOurTool(agent, sessionID).catch(ignoring("reading an agent's rules"))) {
        requests.set(sessionID, { agent, hasUsersPrompt: usersPrompts.has(agent) });
      }
    },
    async "experimental.chat.system.transform"({ sessionID = "" }, { system }) {
      const request = requests.get(sessionID);
      const [prompt = ""] = system;
      const end = prompt.indexOf(endOfOwnPrompt);
      // A title's or a summary's prompt has no such part.
      if (!request || end < 0) return;
      const own = request.hasUsersPrompt ? prompt.slice(0, end) : withoutNativeTools(prompt.slice(0, end));
      const advice = isForAll ? "" : `\n${toolName} is your tool for files and commands. ${exclusiveAdvice}`;
      system[0] = own + advice + prompt.slice(end);
    },
    async "chat.params"({ sessionID, agent, message }) {
      if (requests.get(sessionID)?.agent === agent) message.tools = switchingOff(isHidden, message.tools);
    },
    async "tool.definition"({ toolID }, definition) {
      otherTools.add(toolID);
      if (isForAll && toolID === "task") definition.description = withoutNativeTools(definition.description);
    },
    async "experimental.session.compacting"({ sessionID }) {
      exclusive.onCompaction(sessionID);
    },
  };

  return {
    hooks,
    advice: isForAll ? exclusiveAdvice : "",
    configure(config) {
      const configured = usableServers(config.mcp ?? {}).map(([name]) => name);
      // A server that scripts cannot reach keeps its definitions.
      prefixes = serverNames(options.mcp, configured).map((name) => `${name.replace(/[^\w-]/g, "_")}_`);
      formatters = formattersOf(config.formatter);
      usersPrompts = new Set(Object.keys(config.agent ?? {}).filter((name) => config.agent?.[name]?.prompt));
    },
    dutiesFor: (context) => exclusive.dutiesFor(context, { formatters, stopsAtFirst: false }),
  };
}
