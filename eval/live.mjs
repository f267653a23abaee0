// Runs OpenCode with the user's own config and credentials.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { parse } from "jsonc-parser";
import { packageRoot, programs } from "../test/support/machine.ts";
import { denialsOf } from "./ways.mjs";

function configFor(way) {
  const own = { ...parse(process.env.OPENCODE_CONFIG_CONTENT ?? "{}"), share: "disabled" };
  if (way.options) return { ...own, plugin: [...(own.plugin ?? []), [pathToFileURL(packageRoot).href, way.options]] };
  // The user may have the plugin installed. A denied tool or skill is not shown to the model.
  const rules = (given) => (typeof given === "string" ? { "*": given } : given);
  const permission = rules(own.permission);
  const skill = { ...rules(permission?.skill), "code-mode": "deny" };
  return { ...own, permission: { ...permission, ...denialsOf(way), code_mode: "deny", skill } };
}

export async function runLive(model, { directory, home, message, way, args }) {
  const command = ["run", "--format", "json", "-m", model, ...args, `${message} ${way.instruction}`];
  const env = {
    PWD: directory,
    TMPDIR: join(home, "tmp"),
    // This OpenCode may be another version than the user's, so it must not open their sessions.
    OPENCODE_DB: join(home, "opencode.db"),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_CONFIG_CONTENT: JSON.stringify(configFor(way)),
  };
  const settings = { cwd: directory, env, stdin: "ignore", reject: false, timeout: 600_000 };
  const { exitCode, stdout, stderr } = await execa(programs.opencode1, command, settings);
  const lines = stdout.split("\n").filter((line) => line.startsWith("{"));
  return { exitCode, stderr, events: lines.map((line) => JSON.parse(line)) };
}
