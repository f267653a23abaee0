// An MCP server for tests: `node mcp-server.mjs` on stdio, or `respond` behind any other transport.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const object = (properties = {}, required = []) => ({ type: "object", properties, required });
const says = (text, more) => ({ content: [{ type: "text", text }], ...more });
const cancelled = [];
const behaviour = {
  add: ({ a, b }) => says("ignored", { structuredContent: { sum: a + b } }),
  "say-hello": () => says("hello"),
  picture: () => ({
    content: [
      ...says("a dot").content,
      { type: "image", mimeType: "image/gif", data: "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7" },
    ],
  }),
  fail: () => says(`the key ${process.env.SERVER_KEY} has expired`, { isError: true }),
  hang: () => {
    if (process.env.HANG_MARK) writeFileSync(process.env.HANG_MARK, "");
    return new Promise(() => {});
  },
  cancelled: () => says(String(cancelled.length)),
  pid: () => says(String(process.pid)),
  crash: () => process.exit(3),
  visit: (input) => ({ content: [], structuredContent: input }),
  // Its result is the given text, which may hold numbers that JavaScript cannot.
  reply: ({ json }) => json,
};
const tools = [
  ...Array.from({ length: 500 }, (_, n) => ({ name: `filler_${n}`, description: `Get record ${n}.` })),
  ...Object.keys(behaviour).map((name) => ({ name })),
].map((tool) => ({ inputSchema: object(), ...tool }));
Object.assign(tools[500], {
  description: "Sums two numbers.",
  inputSchema: object({ a: { type: "number", description: "The first." }, b: { type: "number" } }, ["a", "b"]),
  outputSchema: object({ sum: { type: "number" } }, ["sum"]),
});

const formats = object({
  uri: { type: "string", format: "uri" },
  format: { oneOf: ["date", "email"].map((format) => ({ type: "string", format })) },
});
Object.assign(
  tools.find(({ name }) => name === "visit"),
  { inputSchema: formats, outputSchema: formats },
);

export async function respond({ id, method, params }) {
  if (method === "notifications/cancelled") cancelled.push(params.requestId);
  if (id === undefined) return undefined;
  const from = Number(params?.cursor ?? 0);
  const results = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "test", version: "1" },
    }),
    "tools/list": () => ({
      tools: tools.slice(from, from + 100),
      nextCursor: from < 500 ? `${from + 100}` : undefined,
    }),
    "tools/call": () => behaviour[params.name](params.arguments),
  };
  if (!results[method]) return { jsonrpc: "2.0", id, error: { code: -32601, message: "no such method" } };
  return { jsonrpc: "2.0", id, result: await results[method]() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  // With a command to start, it ignores the end of its input for as long as that command runs.
  if (process.env.CHILD) spawn("sh", ["-c", `exec ${process.env.CHILD}`], { stdio: "ignore" });
  console.log("a line that is not JSON");
  createInterface(process.stdin).on("line", async (line) => {
    const reply = await respond(JSON.parse(line));
    if (typeof reply?.result === "string") console.log(`{"jsonrpc":"2.0","id":${reply.id},"result":${reply.result}}`);
    else if (reply) console.log(JSON.stringify(reply));
  });
}
