// Drives the real terminal of OpenCode 1 or 2 in a tmux of its own. Imports nothing of the test runner.
import { delimiter, dirname } from "node:path";
import { execa } from "execa";
import { cli, programs } from "./machine.js";
import { startModel } from "./model.js";
import { configFor, newHome, offlineEnvironment } from "./opencode.js";
import { openTmux } from "./tmux.js";

/**
 * Runs `code-mode install` in a scratch `home`, and then OpenCode `version` in `directory`. Optional: `config`, `flags` for
 * the install, `columns` and `rows`. `say(text, ...replies)` sends a message, with the model's replies to it.
 */
export async function openTerminal(settings) {
  const { version, directory, home = newHome(), config, flags = [], columns = 110, rows = 44 } = settings;
  let queue = [];
  const model = await startModel(() => queue.shift() ?? "done");
  const program = programs[`opencode${version}`];
  const offline = offlineEnvironment(home);
  const env = {
    ...offline,
    PATH: [dirname(program), offline.PATH].join(delimiter),
    COLORTERM: "truecolor",
    OPENCODE_CONFIG_CONTENT: JSON.stringify(configFor(model, { plugin: false, config })),
  };
  await execa(process.execPath, [cli, "install", ...flags], { cwd: directory, env, extendEnv: false });
  const command = [program, ...(version === 2 ? ["--standalone"] : []), directory];
  const terminal = await openTmux({ command, directory, env, columns, rows });

  async function say(text, ...replies) {
    queue = replies;
    await terminal.waitFor(/Build.* x /);
    await terminal.press("-l", text);
    await terminal.waitFor(text);
    await terminal.press("Enter");
  }
  const waitForAnswer = (answer) =>
    terminal.waitFor((screen) => screen.includes(answer) && !/esc.* interrupt/.test(screen));

  return {
    ...terminal,
    home,
    requests: model.requests,
    say,
    waitForAnswer,
    /** Says it, and waits until the turn has ended. */
    async finish(text, ...replies) {
      const answer = `Answered "${text}".`;
      await say(text, ...replies, answer);
      await waitForAnswer(answer);
    },
    /** Runs a slash command, once the list of them shows its `title`. */
    async command(slash, title) {
      await terminal.press("-l", slash);
      await terminal.waitFor((screen) => screen.includes(title) && new RegExp(`┃ +${slash} *$`, "m").test(screen));
      await terminal.press("Enter");
    },
    async close() {
      await terminal.close();
      model.close();
    },
  };
}
