// The part of OpenCode 2's plugin API that is used here. Its own package brings all of Effect for these few types.
import type { CodeModeToolArgs, Options } from "../../runtime/types.js";
import type { ConfiguredServer } from "./servers.js";
import type { Skill } from "./skill.js";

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
  transform(edit: (editor: Editor) => void): Promise<unknown>;
}

export interface Context {
  location: { directory: string };
  options: Options;
  agent: { get(input: { agentID: string }): Promise<{ data: { permissions: Permission[] } }> };
  session: { get(input: { sessionID: string }): Promise<{ title?: string; permissions?: Permission[] }> };
  permission: { assert(input: Assertion): Promise<void> };
  event: {
    subscribe(options: { types: string[] }): AsyncIterable<{ type: string; data: { sessionID: string } }>;
  };
  mcp: Editable<{ list(): [string, ConfiguredServer][] }>;
  skill: Editable<{ get(id: string): Skill | undefined; add(skill: Skill): void }>;
  tool: Editable<{ add(tool: Tool): void }>;
}
