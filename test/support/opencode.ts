// Drives the real OpenCode 1 or 2, offline, against a scripted model. Imports nothing of the test runner.
import { mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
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

function configFor(model, { plugin = packageRoot, options = {}, config }) {
  const mock = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: model.url, apiKey: "none" },
    models: { x: { attachment: true, modalities: { input: ["text", "image"], output: ["text"] } } },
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
    stdin: "ignore",
    reject: false,
    timeout: settings.timeout ?? 120_000,
  });
}

/**
 * One `opencode run` in `directory`, with `version` 1 or 2 and the model's `replies` (see `startModel`). Optional:
 * `message`; more `args`, such as "--auto"; `config`, in version 1's shape, which both read; the plugin's `options`;
 * `plugin`, another folder to load it from, or false for none; `home`; `env`; `timeout`.
 *
 * `events` is what OpenCode printed, `requests` what the model was sent, and `results` the tool results in the last one.
 */
export async function runOpenCode(settings) {
  const { version, replies, args = [], message = "go", home = newHome() } = settings;
  const model = await startModel(replies);
  try {
    const command = ["run", ...(version === 2 ? ["--standalone"] : []), "--format", "json", "-m", "mock/x"];
    const { exitCode, stdout, stderr } = await start([...command, ...args, message], model, home, settings);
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
