// Drives a terminal program in a tmux of its own. Imports nothing of the test runner.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";

const patienceMs = 60_000;

/** Starts `command` in `directory`. `env` is all that it gets, and its HOME has a folder `tmp`. */
export async function openTmux({ command, directory, env, columns, rows }) {
  const options = { cwd: join(env.HOME, "tmp"), env: { LANG: "C.UTF-8", ...env }, extendEnv: false };
  // A relative path, because a socket's may have only about 100 bytes.
  const tmux = (...args) => execa("tmux", ["-S", "tmux.socket", "-f", "/dev/null", ...args], options);
  await tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "-c", directory, ...command);

  const screen = async (...flags) => (await tmux("capture-pane", "-p", ...flags)).stdout;
  const press = (...keys) => tmux("send-keys", ...keys);

  /** The first screen that passes `check`: a text that it holds, a RegExp or a function. */
  async function waitFor(check, ...flags) {
    const passes = (text) => (check.call ? check(text) : check.test ? check.test(text) : text.includes(check));
    for (const deadline = Date.now() + patienceMs; ; await sleep(150)) {
      const text = await screen(...flags);
      if (passes(text)) return text;
      if (Date.now() > deadline) throw new Error(`The screen never showed ${check}:\n${await screen()}`);
    }
  }

  return {
    screen,
    press,
    waitFor,
    resize: (columns, rows) => tmux("resize-window", "-x", String(columns), "-y", String(rows)),
    /** The layout can shift between the look and the click, so it clicks again while `wanted` does not show. */
    async click(text, wanted) {
      for (let tries = 0; tries < 6; tries++) {
        const lines = (await waitFor(text)).split("\n");
        const row = lines.findIndex((line) => line.includes(text));
        const place = `${lines[row].indexOf(text) + 1};${row + 1}`;
        await press("-l", `\x1b[<0;${place}M\x1b[<0;${place}m`);
        for (let look = 0; look < 40; look++, await sleep(150)) if (wanted.test(await screen())) return;
      }
      throw new Error(`No click on ${text} showed ${wanted}:\n${await screen()}`);
    },
    async close() {
      const { stdout: pid } = await tmux("display-message", "-p", "#{pane_pid}");
      await tmux("kill-server");
      // It goes on writing to its home for a moment, and the caller is about to remove that.
      for (let look = 0; look < 100 && isAlive(Number(pid)); look++) await sleep(100);
    },
  };
}

function isAlive(pid) {
  try {
    return pid > 1 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
