// Drives the real OpenCode 1 or 2, offline, against a scripted model. Imports nothing of the test runner.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { rgPath } from "@vscode/ripgrep";
import { execa } from "execa";
import { packageRoot, programs } from "./machine.js";
import { startModel, toolResults } from "./model.js";

const switchedOff = [
  "MODELS_FETCH",
  "AUTOUPDATE",
  "LSP_DOWNLOAD",
  "DEFAULT_PLUGINS",
  "CLAUDE_CODE",
  "EXTERNAL_SKILLS",
  "EMBEDDED_WEB_UI",
  "FREE_MODELS",
];

/** A home folder for OpenCode. Pass the same one again to resume a session. Outside the tests, the caller removes it. */
export function newHome() {
  return mkdtempSync(join(process.env.TEST_ROOT ?? tmpdir(), "opencode-home-"));
}

/** All that OpenCode gets of an environment: no keys, and nothing to download. */
export function offlineEnvironment(home) {
  mkdirSync(join(home, "tmp"), { recursive: true });
  return {
    HOME: home,
    TMPDIR: join(home, "tmp"),
    PATH: [process.env.PATH, dirname(rgPath)].join(delimiter),
    npm_config_offline: "true",
    ...Object.fromEntries(switchedOff.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
  };
}

export function configFor(model, { plugin = packageRoot, options = {}, config }) {
  const mock = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: model.url, apiKey: "none" },
    models: { x: { attachment: true, modalities: { input: ["text", "image"], output: ["text"] } }, y: {} },
  };
  return {
    enabled_providers: ["mock"],
    provider: { mock },
    model: "mock/x",
    small_model: "mock/x",
    share: "disabled",
    lsp: false,
    formatter: false,
    ...(plugin && { plugin: [[pathToFileURL(plugin).href, options]] }),
    ...config,
  };
}

function start(args, model, home, settings) {
  const env = {
    ...offlineEnvironment(home),
    PWD: settings.directory,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(configFor(model, settings)),
    ...settings.env,
  };
  return execa(programs[`opencode${settings.version}`], args, {
    cwd: settings.directory,
    env,
    extendEnv: false,
    ...(settings.input ? { input: settings.input } : { stdin: "ignore" }),
    reject: false,
    timeout: settings.timeout ?? 120_000,
  });
}

/**
 * One `opencode run` in `directory`, with `version` 1 or 2 and the model's `replies` (see `startModel`). Optional:
 * `message`, or `input`, a message on standard input, which OpenCode does not put in quotes; `keepAliveMs`;
 * more `args`, such as "--auto"; `config`, in version 1's shape, which both read; the plugin's `options`;
 * `plugin`, another folder to load it from, or false for none; `home`; `env`; `timeout`; `onStart`, which is given the process.
 *
 * `events` is what OpenCode printed, `requests` what the model was sent, and `results` the tool results in the last one.
 */
export async function runOpenCode(settings) {
  const { version, replies, args = [], message = "go", home = newHome() } = settings;
  const model = await startModel(replies, { keepAliveMs: settings.keepAliveMs });
  try {
    const command = ["run", ...(version === 2 ? ["--standalone"] : []), "--format", "json", "-m", "mock/x"];
    const child = start([...command, ...args, ...(settings.input ? [] : [message])], model, home, settings);
    settings.onStart?.(child);
    const { exitCode, stdout, stderr } = await child;
    const events = stdout
      .split("\n")
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line));
    const { requests } = model;
    const calls = events.filter(({ type }) => type === "tool_use").map(({ part }) => part.state);
    const results = toolResults(requests.at(-1));
    return { exitCode, stderr, events, calls, requests, results, sessionID: events[0]?.sessionID, home };
  } finally {
    model.close();
  }
}

/** What a user interface does, as each version's HTTP API has it. */
const interfaces = {
  1: (send) => ({
    newSession: async (title, rules, agent) => (await send("POST", "/session", { title, agent, permission: rules })).id,
    async prompt(id) {
      const { agent } = await send("GET", `/session/${id}`);
      return send("POST", `/session/${id}/message`, { agent, parts: [{ type: "text", text: "go" }] });
    },
    cancel: (id) => send("POST", `/session/${id}/abort`),
    remove: (id) => send("DELETE", `/session/${id}`),
    children: async (id) => (await send("GET", `/session/${id}/children`)).map((child) => child.id),
    inputs: async (id) =>
      (await send("GET", `/session/${id}/message`)).flatMap(({ parts }) =>
        parts.flatMap((part) => part.state?.input ?? []),
      ),
    switchServer: (name, isOn) => send("POST", `/mcp/${name}/${isOn ? "connect" : "disconnect"}`),
    asks: () => send("GET", "/permission"),
    answer: (ask, reply, message) => send("POST", `/permission/${ask.id}/reply`, { reply, message }),
  }),
  2: (send, directory) => ({
    async newSession(title, rules, agent) {
      const permissions = rules?.map(({ permission, pattern, action }) => ({
        action: permission === "bash" ? "shell" : permission,
        resource: pattern,
        effect: action,
      }));
      return (await send("POST", "/api/session", { title, agent, location: { directory }, permissions })).data.id;
    },
    async prompt(id) {
      await send("POST", `/api/session/${id}/prompt`, { text: "go" });
      await send("POST", `/api/experimental/session/${id}/wait`);
    },
    cancel: (id) => send("POST", `/api/session/${id}/interrupt`),
    remove: (id) => send("DELETE", `/api/session/${id}`),
    children: async (id) => (await send("GET", `/api/session?parentID=${id}`)).data.map((child) => child.id),
    switchServer: (name, isOn) => send("POST", `/api/experimental/mcp/${name}/${isOn ? "connect" : "disconnect"}`),
    asks: async (id) =>
      (await send("GET", `/api/session/${id}/permission`)).data.map((ask) => ({
        ...ask,
        permission: ask.action,
        patterns: ask.resources,
        always: ask.save,
      })),
    answer: (ask, decision, message) =>
      send("POST", `/api/session/${ask.sessionID}/permission/${ask.id}/reply`, { decision, message }),
  }),
};

/**
 * A running `opencode serve`, for what takes a person: answering a prompt, cancelling, deleting a session.
 * It takes the settings of `runOpenCode`, but each `turn(sessionID, ...replies)` brings the model's replies, and
 * resolves, when the agent stops, to the tool results that the model has seen in that turn.
 */
export async function serveOpenCode(settings) {
  const { version, directory, home = newHome() } = settings;
  let queue = [];
  const model = await startModel(() => queue.shift() ?? "done");
  const password = randomUUID();
  const env = { OPENCODE_SERVER_PASSWORD: password, ...settings.env };
  const child = start(["serve", "--hostname", "127.0.0.1", "--port", "0"], model, home, { ...settings, env });
  let url = "";
  for await (const line of createInterface(child.stdout)) {
    url = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0] ?? "";
    if (url) break;
  }
  if (!url) {
    model.close();
    throw new Error(`OpenCode did not start: ${(await child).stderr}`);
  }

  const headers = { authorization: `Basic ${btoa(`opencode:${password}`)}`, "content-type": "application/json" };
  async function send(method, path, body) {
    const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  }
  const { prompt, ...actions } = interfaces[version](send, directory);
  return {
    ...actions,
    home,
    send,
    /** A function that gives the text of the events that clients have been sent since this call. */
    async watch() {
      const { body } = await fetch(`${url}${version === 2 ? "/api" : ""}/event`, { headers });
      let seen = "";
      (async () => {
        for await (const chunk of body.pipeThrough(new TextDecoderStream())) seen += chunk;
      })().catch(() => {});
      return () => seen;
    },
    requests: model.requests,
    async turn(sessionID, ...replies) {
      const first = model.requests.length;
      queue = replies;
      await prompt(sessionID);
      return toolResults(model.requests.at(-1)).slice(toolResults(model.requests[first]).length);
    },
    async close(signal = "SIGTERM") {
      child.kill(signal);
      await child;
      model.close();
    },
  };
}
