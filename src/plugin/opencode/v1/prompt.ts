// OpenCode 1's terminal takes a prompt's subject from the input of the tool call, where its own tools have it, and
// not from the request. A person would see "Shell command" and no command, so the call's input has it while they are asked.

import type { Config, PluginInput, ToolContext } from "@opencode-ai/plugin";
import { ignoring } from "../../../core/trace.js";
import type { PermissionRequest } from "../../../policy/authority.js";
import { type OpenedPrompt, type OwnPrompts, questionNames } from "../own-prompts.js";
import { readPart, savePart } from "./part.js";

const inputNames = new Map(
  Object.entries({ bash: "command", read: "filePath", glob: "pattern", grep: "pattern", webfetch: "url" }),
);

async function setInput(host: PluginInput, context: ToolContext, name: string, value?: unknown): Promise<void> {
  const part = await readPart(host, context);
  // Once the call has been cancelled, its record is OpenCode's to finish.
  if (part?.state.status !== "running" || context.abort.aborted) return;
  await savePart(host, { ...part, state: { ...part.state, input: { ...part.state.input, [name]: value } } });
}

export async function askWithDetails(
  host: PluginInput,
  context: ToolContext,
  request: PermissionRequest,
): Promise<void> {
  const name = inputNames.get(request.permission);
  if (!name) return context.ask(request);
  // Only what is shown depends on these, never what is decided.
  const show = (value?: unknown): Promise<void> =>
    setInput(host, context, name, value).catch(ignoring("showing a prompt's subject"));
  await show(request.metadata.command ?? request.patterns.join(", "));
  try {
    await context.ask(request);
  } finally {
    await show();
  }
}

/** An agent's rules come after the config's, so each agent that has some needs ours again. */
export function addQuestionRules(config: Config): void {
  const asking = Object.fromEntries(questionNames.map((name) => [name, "ask"]));
  const agents = Object.values(config.agent ?? {}).filter((agent) => agent?.permission);
  for (const owner of [config, ...agents] as { permission?: string | object }[]) {
    const rules = typeof owner.permission === "string" ? { "*": owner.permission } : owner.permission;
    owner.permission = { ...rules, ...asking };
  }
}

/** The client's declarations are older than these events. */
export function followPrompts(prompts: OwnPrompts, { type, properties }: { type: string; properties: object }): void {
  if (type === "permission.asked") prompts.onOpened(properties as OpenedPrompt);
  if (type !== "permission.replied") return;
  const { requestID, reply } = properties as { requestID: string; reply: string };
  prompts.onAnswered(requestID, reply);
}
