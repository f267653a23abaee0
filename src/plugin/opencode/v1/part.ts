// OpenCode 1's own record of a call of the tool.

import type { Hooks, PluginInput, ToolContext } from "@opencode-ai/plugin";

type Part = Parameters<NonNullable<Hooks["chat.message"]>>[1]["parts"][number];
type ToolPart = Extract<Part, { type: "tool" }>;

/** The client has no method for this route of the server. */
type Routes = { _client: { patch(request: { url: string; body: unknown; headers: object }): Promise<unknown> } };

export async function readPart({ client }: PluginInput, context: ToolContext): Promise<ToolPart | undefined> {
  const { sessionID, messageID, callID } = context as ToolContext & { callID?: string };
  const { data } = await client.session.message({ path: { id: sessionID, messageID } });
  return data?.parts.find((part): part is ToolPart => part.type === "tool" && part.callID === callID);
}

export async function savePart({ client }: PluginInput, part: ToolPart): Promise<void> {
  await (client as unknown as Routes)._client.patch({
    url: `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`,
    body: part,
    headers: { "Content-Type": "application/json" },
  });
}
