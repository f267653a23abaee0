// The real Codex and Gemini CLI, each in a scratch home, with a made-up key and a scripted model on loopback.
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { cli, packageRoot } from "./machine.js";
import { folder, put } from "./project.js";

/** The first block of that language in the manual's section on MCP clients. */
function snippet(language) {
  const section = readFileSync(join(packageRoot, "docs/HOSTS.md"), "utf8").split("## MCP clients")[1];
  return new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(section)[1];
}

/** `answer` turns a request into server-sent events. The server is also the proxy for other hosts, and lets nothing through. */
async function startApi(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    if (!body.tools?.length) return response.writeHead(404).end();
    requests.push(body);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of answer(body, requests.length - 1)) response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

function scratchEnvironment({ url }) {
  const home = folder({ "tmp/.keep": "", "bin/.keep": "" });
  symlinkSync(cli, join(home, "bin/code-mode"));
  return {
    HOME: home,
    TMPDIR: join(home, "tmp"),
    PATH: [join(home, "bin"), process.env.PATH].join(delimiter),
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
  };
}

/** The model calls the tool with each of `scripts` in turn. `options` go to the server's `--config`. */
export async function setUpCodex(directory, scripts, options?) {
  const api = await startApi(({ tools }, turn) => {
    const namespace = tools.find(({ tools: inner }) => inner?.some(({ name }) => name === "code_mode"))?.name;
    const call = { type: "function_call", call_id: `call_${turn}`, namespace, name: "code_mode" };
    const item =
      turn < scripts.length
        ? { ...call, arguments: JSON.stringify({ code: scripts[turn] }) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: "All done." }] };
    return [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `response_${turn}` } },
    ];
  });
  const env = { ...scratchEnvironment(api), MOCK_KEY: "made-up" };
  const args = options ? ["mcp", "--config", join(env.HOME, "options.json")] : ["mcp"];
  put(env.HOME, {
    "options.json": JSON.stringify(options ?? {}),
    ".codex/config.toml": `model = "scripted"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = { name = "mock", base_url = "${api.url}/v1", env_key = "MOCK_KEY" }
projects.${JSON.stringify(directory)}.trust_level = "trusted"
${snippet("toml").replace('["mcp"]', JSON.stringify(args))}`,
  });
  const results = () =>
    api.requests
      .at(-1)
      .input.filter(({ type }) => type === "function_call_output")
      .map(({ output }) => (typeof output === "string" ? output : output.map(({ text }) => text).join("\n")));
  return { env, requests: api.requests, results };
}

export async function setUpGemini(scripts) {
  const api = await startApi(({ tools }, turn) => {
    const { name } = tools[0].functionDeclarations.find(({ name }) => name.endsWith("code_mode")) ?? {};
    const part =
      turn < scripts.length ? { functionCall: { name, args: { code: scripts[turn] } } } : { text: "All done." };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  });
  const env = { ...scratchEnvironment(api), GEMINI_API_KEY: "made-up", GOOGLE_GEMINI_BASE_URL: api.url };
  const settings = {
    ...JSON.parse(snippet("json")),
    security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  };
  put(env.HOME, { ".gemini/settings.json": JSON.stringify(settings) });
  const results = () =>
    api.requests
      .at(-1)
      .contents.flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => functionResponse?.response.output ?? []);
  return { env, requests: api.requests, results };
}
