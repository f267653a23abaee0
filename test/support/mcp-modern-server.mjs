// A server that speaks only MCP 2026-07-28: `node mcp-modern-server.mjs` on stdio, or `modernServer` behind HTTP.
import { fileURLToPath } from "node:url";
import { inputRequired, inputResponse, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const behaviour = {
  count: () => ({ content: [{ type: "text", text: "3" }], structuredContent: 3 }),
  explained: () => ({ content: [{ type: "text", text: "an estimate" }], structuredContent: 3 }),
  roots({ inputResponses }) {
    const { roots } = inputResponse(inputResponses, "roots");
    if (!roots) return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
    return { content: [{ type: "text", text: roots[0].uri }] };
  },
  confirm() {
    const sure = inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
    return inputRequired({ inputRequests: { sure } });
  },
};

export function modernServer() {
  const server = new Server({ name: "modern", version: "1" }, { capabilities: { tools: {} } });
  const tools = Object.keys(behaviour).map((name) => ({ name, inputSchema: { type: "object" } }));
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => behaviour[params.name](mcpReq));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(modernServer, { legacy: "reject" });
