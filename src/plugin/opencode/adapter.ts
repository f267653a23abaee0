import { setTimeout as sleep } from "node:timers/promises";
import type { LanguageServerSetting } from "../../code/servers/settings.js";
import { ignoring } from "../../core/trace.js";
import type { Authority, Decision, PermissionRequest } from "../../policy/authority.js";
import { ownPermissions } from "../../policy/own-permissions.js";
import { policyFor, type Rule, spellingToAsk } from "../../policy/rules.js";
import { describeTool } from "../../runtime/description.js";
import type { Engine } from "../../runtime/engine.js";
import type { ExclusiveDuties } from "../../runtime/exclusive/duties.js";
import type { CodeModeToolArgs, Options } from "../../runtime/types.js";
import { mentionAgent } from "../../sdk/agent/mention.js";
import type { AgentProvider } from "../../sdk/agent/provider.js";
import { mentionsFor } from "../../sdk/mentions.js";
import { type HostServers, serverNames } from "../../sdk/tools/source.js";
import { toolName } from "../tool.js";
import { OwnPrompts } from "./own-prompts.js";
import type { ToolReply } from "./reply.js";
import { Stops, type TellStopped } from "./stops.js";

/** One call of the tool, in the terms that both versions of OpenCode share. */
export interface ToolCall {
  sessionID: string;
  title?: string;
  signal: AbortSignal;
  authority: Omit<Authority, "ask">;
  servers: HostServers;
  lspSetting?: LanguageServerSetting;
  agents: AgentProvider;
  /** Where the option `exclusive` covers the agent. */
  duties?: ExclusiveDuties;
  /** Rejects with OpenCode's own error unless the request is allowed. */
  ask(request: PermissionRequest): Promise<void>;
  /** Calls `ask` while the agent has the rules of `own-prompts.ts`, and gives it all the rules that then apply. */
  withQuestionRules(ask: (rules: Rule[]) => Promise<Decision>): Promise<Decision>;
  /** Tells a rule's no from a person's. */
  isDenial(error: unknown): boolean;
  onProgress(text: string): void;
  tellStopped: TellStopped;
}

/** A wrong value counts as set, so that it is reported. */
export const setsExclusive = (options: Options = {}): boolean => (options.exclusive ?? false) !== false;

function spelledForRules(request: PermissionRequest, rules: Rule[]): PermissionRequest {
  const policy = policyFor(rules, request.permission);
  return { ...request, patterns: request.patterns.map((pattern) => spellingToAsk(policy, pattern)) };
}

/** Loading the engine takes OpenCode's thread, so the request to the model gets this long to leave first. */
const warmUpDelayMs = 100;

/** The engine of one OpenCode project. Nothing is loaded or started until a request goes to the model. */
export class Adapter {
  readonly stops = new Stops();
  readonly ownPrompts = new OwnPrompts();
  /** By session: when the person last sent a message. */
  readonly #turns = new Map<string, number>();
  #engine?: Promise<Engine>;
  #mentions?: string[];
  #isDisposed = false;

  constructor(
    private readonly directory: string,
    private readonly options: Options = {},
  ) {}

  /** `servers` are those that OpenCode has switched on. `hasAgents` is false where it is known that none may start. */
  describe(servers: string[], advice?: string, hasAgents = true): string {
    this.#mentions ??= mentionsFor({ ...this.options, directory: this.directory });
    const mentions = [...this.#mentions, ...mentionAgent(hasAgents, this.options)];
    return describeTool(serverNames(this.options.mcp, servers), undefined, advice, mentions);
  }

  /** Call it when the person sends a message. It gives what the model must be told with it, if anything. */
  async beginTurn(sessionID: string): Promise<string | undefined> {
    await this.stops.told(sessionID);
    this.#turns.set(sessionID, Date.now());
    return (await import("../tui/news.js")).takeNews(sessionID);
  }

  /** Call it when a request goes to the model. It gets the engine ready while the model thinks, and returns at once. */
  warm(sessionID: string, findAuthority: () => Promise<Authority>): void {
    this.#warm(sessionID, findAuthority).catch(ignoring("warming up"));
  }

  async #warm(sessionID: string, findAuthority: () => Promise<Authority>): Promise<void> {
    await sleep(warmUpDelayMs, undefined, { ref: false });
    const authority = await findAuthority();
    // Some agents are not offered the tool, such as the one that gives a session its title.
    const [toolRule] = policyFor(authority.rules, toolName);
    if (toolRule.action === "deny" || this.#isDisposed) return;
    (await this.#start()).warm(sessionID, authority);
    await import("./on-call.js");
  }

  async run({ code, ...args }: CodeModeToolArgs, call: ToolCall): Promise<ToolReply> {
    if (this.options.permission) {
      throw new Error(
        'The plugin takes no "permission" option: scripts follow OpenCode\'s own rules. Move it to the top level of opencode.json.',
      );
    }
    // OpenCode asks nothing for a plugin's tool, even where a rule names it.
    const isNamed = call.authority.rules.some(({ permission }) => permission === toolName);
    if (isNamed || (await call.authority.review?.(toolName, ["*"]))?.action === "deny") {
      await call.ask({ permission: toolName, patterns: ["*"], always: ["*"], metadata: {} });
    }
    const { withOnePatch, toolReplyOf, runInView } = await import("./on-call.js");
    let refusal: Error | undefined;
    const show = (request: PermissionRequest): Promise<Decision> =>
      call.ask(request).then(
        () => "allow",
        (error: Error) => {
          if (call.isDenial(error)) return "deny";
          refusal ??= error;
          return "refuse";
        },
      );
    const ask = (request: PermissionRequest): Promise<Decision> =>
      ownPermissions.includes(request.permission)
        ? call.withQuestionRules((rules) => this.ownPrompts.ask(request, rules, show))
        : show(spelledForRules(withOnePatch(request), call.authority.rules));
    const { sessionID, title, signal, authority, servers, lspSetting, onProgress, duties, agents } = call;
    const engine = await this.#start();
    const hooks = {
      authority: { ...authority, matchesAgain: true, ask },
      servers,
      lspSetting,
      onProgress,
      duties,
      agents,
    };
    const origin = { directory: this.directory, turn: this.#turns.get(sessionID) };
    const running = runInView(engine, code, { ...args, sessionID, title, signal }, hooks, origin);
    this.stops.follow(call, running, () => refusal !== undefined);
    const report = await running;
    if (report.refused && refusal) {
      // After a no that comes with advice, the agent goes on at once.
      await this.stops.told(sessionID);
      // OpenCode stops the agent only for its own error. The report rides along, because files may have changed.
      throw Object.defineProperty(refusal, "message", { value: `${refusal.message}\n${report.result.output}` });
    }
    return toolReplyOf(report);
  }

  /** Starts the engine if it has to: an earlier process may have saved this session's state. */
  async endSession(sessionID: string): Promise<void> {
    this.#turns.delete(sessionID);
    await (await this.#start()).endSession(sessionID);
    await (await import("./on-call.js")).eraseRuns(sessionID);
  }

  async stopServices(sessionID: string): Promise<void> {
    await (await this.#engine)?.stopServices(sessionID);
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await (await this.#engine)?.dispose();
    await this.stops.told();
  }

  #start(): Promise<Engine> {
    this.#engine ??= import("../../runtime/engine.js").then(
      ({ Engine }) => new Engine({ ...this.options, exclusive: undefined, directory: this.directory }),
    );
    return this.#engine;
  }
}
