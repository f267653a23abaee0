import type { Authority, Decision, PermissionRequest } from "../../policy/authority.js";
import { describeTool } from "../../runtime/description.js";
import type { Engine } from "../../runtime/engine.js";
import type { CodeModeToolArgs, Options } from "../../runtime/types.js";
import type { McpServer } from "../../sdk/tools/contract.js";
import { toolName } from "../tool.js";
import { asOnePatch } from "./one-patch.js";
import { present, type ToolReply } from "./reply.js";

/** One call of the tool, in the terms that both versions of OpenCode share. */
export interface ToolCall {
  sessionID: string;
  title?: string;
  signal: AbortSignal;
  authority: Omit<Authority, "ask">;
  /** Rejects with OpenCode's own error unless the request is allowed. */
  ask(request: PermissionRequest): Promise<void>;
  /** Tells a rule's no from a person's. */
  isDenial(error: unknown): boolean;
  onProgress(text: string): void;
}

function drawable(request: PermissionRequest): PermissionRequest {
  const { patterns, metadata } = request;
  if (typeof metadata.diff !== "string") return request;
  return { ...request, metadata: { ...metadata, diff: asOnePatch(metadata.diff, patterns) } };
}

/** The engine of one OpenCode project. Nothing is loaded or started until it is needed. */
export class Adapter {
  /** The servers in OpenCode's config. Those in the plugin's options go over them. */
  servers: Record<string, McpServer> = {};
  #engine?: Promise<Engine>;

  constructor(
    private readonly directory: string,
    private readonly options: Options = {},
  ) {}

  get description(): string {
    return describeTool(Object.keys(this.#mcp));
  }

  async run({ code, ...args }: CodeModeToolArgs, call: ToolCall): Promise<ToolReply> {
    if (this.options.permission) {
      throw new Error(
        'The plugin takes no "permission" option: scripts follow OpenCode\'s own rules. Move it to the top level of opencode.json.',
      );
    }
    // OpenCode asks nothing for a plugin's tool, even where a rule names it.
    if (call.authority.rules.some(({ permission }) => permission === toolName)) {
      await call.ask({ permission: toolName, patterns: ["*"], always: ["*"], metadata: {} });
    }
    let refusal: Error | undefined;
    const ask = (request: PermissionRequest): Promise<Decision> =>
      call.ask(drawable(request)).then(
        () => "allow",
        (error: Error) => {
          if (call.isDenial(error)) return "deny";
          refusal ??= error;
          return "refuse";
        },
      );
    const { sessionID, title, signal, authority, onProgress } = call;
    const engine = await this.#start();
    const hooks = { authority: { ...authority, matchesAgain: true, ask }, onProgress };
    const report = await engine.run(code, { ...args, sessionID, title, signal }, hooks);
    if (report.refused && refusal) {
      // OpenCode stops the agent only for its own error. The report rides along, because files may have changed.
      throw Object.defineProperty(refusal, "message", { value: `${refusal.message}\n${report.result.output}` });
    }
    return present(report);
  }

  /** Starts the engine if it has to: an earlier process may have saved this session's state. */
  async endSession(sessionID: string): Promise<void> {
    await (await this.#start()).endSession(sessionID);
  }

  async stopServices(sessionID: string): Promise<void> {
    await (await this.#engine)?.stopServices(sessionID);
  }

  async dispose(): Promise<void> {
    await (await this.#engine)?.dispose();
  }

  get #mcp(): Record<string, McpServer> {
    return { ...this.servers, ...this.options.mcp };
  }

  #start(): Promise<Engine> {
    this.#engine ??= import("../../runtime/engine.js").then(
      ({ Engine }) => new Engine({ ...this.options, mcp: this.#mcp, directory: this.directory }),
    );
    return this.#engine;
  }
}
