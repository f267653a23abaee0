// OpenCode 1's terminal takes a prompt's subject from the input of the tool call, where its own tools have it, and
// not from the request. A person would see "Shell command" and no command, so the call's input has it while they are asked.

import type { PluginInput, ToolContext } from "@opencode-ai/plugin";
import { ignoring } from "../../core/trace.js";
import type { PermissionRequest } from "../../policy/authority.js";

const inputNames = new Map(
  Object.entries({ bash: "command", read: "filePath", glob: "pattern", grep: "pattern", webfetch: "url" }),
);

/** The client has no method for this route of the server. */
type Routes = { _client: { patch(request: { url: string; body: unknown; headers: object }): Promise<unknown> } };

async function setInput({ client }: PluginInput, context: ToolContext, name: string, value?: unknown): Promise<void> {
  const { sessionID, messageID, callID } = context as ToolContext & { callID?: string };
  const { data } = await client.session.message({ path: { id: sessionID, messageID } });
  const part = data?.parts.find((part) => part.type === "tool" && part.callID === callID);
  // Once the call has been cancelled, its record is OpenCode's to finish.
  if (part?.type !== "tool" || part.state.status !== "running" || context.abort.aborted) return;
  await (client as unknown as Routes)._client.patch({
    url: `/session/${sessionID}/message/${messageID}/part/${part.id}`,
    body: { ...part, state: { ...part.state, input: { ...part.state.input, [name]: value } } },
    headers: { "Content-Type": "application/json" },
  });
}

export async function askShowing(host: PluginInput, context: ToolContext, request: PermissionRequest): Promise<void> {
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
