// The part of OpenCode 2's plugin API that is used here. Its own package brings all of Effect for these few types.
import type { CodeModeToolArgs, Options } from "../../../runtime/types.js";
import type { Skill } from "../skill.js";

export interface Permission {
  action: string;
  resource: string;
  effect: "allow" | "ask" | "deny";
}

export interface ToolContext {
  sessionID: string;
  agent: string;
  messageID: string;
  id: string;
  signal: AbortSignal;
  progress(metadata: Record<string, unknown>): Promise<void>;
}

export interface ToolResult {
  content: ({ type: "text"; text: string } | { type: "file"; mime: string; uri: string })[];
  metadata: Record<string, unknown>;
}

interface Tool {
  name: string;
  description: string;
  input: object;
  options: { codemode: boolean };
  execute(args: CodeModeToolArgs, context: ToolContext): Promise<ToolResult>;
}

/** A tool as OpenCode lists it. An MCP server's has the server as its namespace. */
export interface ListedTool {
  name: string;
  description: string;
  input: object;
  output?: object;
  options?: { namespace?: string };
  execute(input: unknown, context: ToolContext): Promise<ListedResult>;
}

export interface ListedResult {
  output?: unknown;
  content?: ToolResult["content"];
}

export interface ServerStatus {
  status: string;
  error?: string;
}

/** A permission as it is being decided. A hook may change `effect`. */
export interface Evaluation {
  source?: { id: string };
  effect: Permission["effect"];
}

/** Each request that carries a session's tools and prompt: a turn's, a summary's, and one made on the side. */
export const requestHooks = ["context", "compaction", "generate"] as const;

/** What is about to be sent to the model. */
export interface ModelContext {
  sessionID: string;
  agent: string;
  system: { text: string }[];
  tools: Record<string, { description: string } | undefined>;
}

type Hook<Name, Event> = (
  name: Name,
  handle: (event: Event) => void | Promise<void>,
) => Promise<{ dispose(): Promise<void> }>;

interface Assertion {
  sessionID: string;
  agent: string;
  action: string;
  resources: string[];
  save: string[];
  metadata: Record<string, unknown>;
  source: { type: "tool"; messageID: string; id: string };
}

/** OpenCode calls `edit` again whenever it rebuilds the list. */
interface Editable<Editor> {
  transform(edit: (editor: Editor) => void): Promise<{ dispose(): Promise<void> }>;
}

interface AgentEditor {
  update(id: string, change: (agent: { permissions: Permission[] }) => void): void;
}

type HostEvent =
  | { type: "session.deleted" | "session.execution.failed"; data: { sessionID: string } }
  | { type: "permission.asked"; data: { id: string; save?: string[]; metadata?: Record<string, unknown> } }
  | { type: "permission.replied"; data: { requestID: string; reply: string } };

export interface Context {
  location: { directory: string };
  options: Options;
  agent: Editable<AgentEditor> & {
    get(input: { agentID: string }): Promise<{ data: { permissions: Permission[]; system?: string } }>;
  };
  session: {
    get(input: { sessionID: string }): Promise<{ title?: string; permissions?: Permission[] }>;
    hook: Hook<(typeof requestHooks)[number], ModelContext> & Hook<"prompt", { sessionID: string }>;
    synthetic(input: { sessionID: string; text: string; description: string; resume: boolean }): Promise<unknown>;
  };
  permission: { assert(input: Assertion): Promise<void>; hook: Hook<"evaluate", Evaluation> };
  event: {
    subscribe(options: { types: string[] }): AsyncIterable<HostEvent>;
  };
  mcp: Editable<{ list(): Iterable<[string, { codemode?: boolean }]> }> & {
    list(): Promise<{ data: { name: string; status: ServerStatus }[] }>;
  };
  skill: Editable<{ get(id: string): Skill | undefined; add(skill: Skill): void }>;
  tool: Editable<{ add(tool: Tool): void }> & {
    list(): Promise<ListedTool[]>;
    hook: Hook<"execute.before" | "execute.after", { id: string; tool: string; input: unknown }>;
  };
}
