// OpenCode 1's terminal takes a prompt's subject from the input of the tool call, where its own tools have it, and
// not from the request. A person would see "Shell command" and no command, so the call's input has it while they are asked.

import type { PluginInput, ToolContext } from "@opencode-ai/plugin";
import { ignoring } from "../../../core/trace.js";
import type { PermissionRequest } from "../../../policy/authority.js";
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
