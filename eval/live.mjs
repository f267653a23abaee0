// Runs a task in OpenCode 1 with the user's own config and credentials.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { parse } from "jsonc-parser";
import { programs } from "../test/support/machine.ts";

function configFor(plugin, options) {
  const own = { ...parse(process.env.OPENCODE_CONFIG_CONTENT ?? "{}"), share: "disabled", snapshot: true };
  if (options) return { ...own, plugin: [...(own.plugin ?? []), [pathToFileURL(plugin).href, options]] };
  // The user may have the plugin installed. A denied tool or skill is not shown to the model.
  const rules = (given) => (typeof given === "string" ? { "*": given } : given);
  const permission = rules(own.permission);
  const skill = { ...rules(permission?.skill), "code-mode": "deny" };
  return { ...own, permission: { ...permission, code_mode: "deny", skill } };
}

/** Puts the steps in the log, and gives their tokens. OpenCode's snapshots tell when the files first changed. */
function logSteps(events, log) {
  const firstSnapshot = events.find(({ type }) => type === "step_start")?.part.snapshot;
  let hasChanged = false;
  let tokens = 0;
  let calls = [];
  let text = "";
  for (const { type, part } of events) {
    if (type === "tool_use") calls.push(part);
    if (type === "text") text = part.text;
    if (type !== "step_finish") continue;
    hasChanged ||= part.snapshot !== firstSnapshot;
    tokens += part.tokens.input + part.tokens.output + part.tokens.reasoning + part.tokens.cache.write;
    log.turn(calls.length ? calls.map(({ tool, state }) => ({ tool, input: state.input })) : text);
    for (const { state } of calls) log.result(state.output ?? state.error, hasChanged);
    calls = [];
  }
  return tokens;
}

export async function runLive({ model, prompt, directory, home, plugin, options, signal, log }) {
  const env = {
    PWD: directory,
    TMPDIR: join(home, "tmp"),
    // This OpenCode may be another version than the user's, so it must not open their sessions.
    OPENCODE_DB: join(home, "opencode.db"),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_CONFIG_CONTENT: JSON.stringify(configFor(plugin, options)),
  };
  const command = ["run", "--format", "json", "--auto", "-m", model];
  const settings = { cwd: directory, env, input: prompt, reject: false, cancelSignal: signal };
  const { exitCode, stdout, stderr } = await execa(programs.opencode1, command, settings);
  const lines = stdout.split("\n").filter((line) => line.startsWith("{"));
  const events = lines.map((line) => JSON.parse(line));
  return { exitCode, stderr, events, cost: { tokens: logSteps(events, log) } };
}
