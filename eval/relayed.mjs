// Runs a task in an OpenCode with a scratch home, whose provider is the relay.
import { runOpenCode } from "../test/support/opencode.ts";
import { textOf } from "./view.mjs";

export async function runRelayed({ relay, version, prompt, directory, home, plugin, options, signal, log, changes }) {
  const counted = new Set();
  let bytesSent = 0;
  let hasChanged = false;

  async function replies(request) {
    bytesSent += Buffer.byteLength(JSON.stringify(request));
    hasChanged ||= changes() !== "";
    for (const message of request.messages) {
      if (message.role !== "tool" || counted.has(message.tool_call_id)) continue;
      counted.add(message.tool_call_id);
      log.result(textOf(message), hasChanged);
    }
    const reply = await relay.ask(request);
    log.turn(reply);
    return reply;
  }

  relay.startTask();
  const run = await runOpenCode({
    version,
    directory,
    home,
    replies,
    options,
    plugin: options ? plugin : false,
    input: prompt,
    args: ["--auto"],
    env: { GOPROXY: "off", GOTOOLCHAIN: "local" },
    timeout: 0,
    keepAliveMs: 10_000,
    onStart(child) {
      const end = () => child.kill();
      signal.addEventListener("abort", end);
      child.once("exit", () => signal.removeEventListener("abort", end));
    },
  });
  relay.endTask();
  return { ...run, cost: { bytesSent } };
}
