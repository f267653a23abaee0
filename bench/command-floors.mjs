// The least that commands can cost while they keep our promises, with none of our code in it.
import { spawn } from "node:child_process";
import { once } from "node:events";

/** Runs each line of its input as a command, and answers with the output. */
const spawner = `
  require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
    const argv = ["--norc", "-c", line];
    const options = { stdio: ["ignore", "pipe", "pipe"], detached: true };
    if (globalThis.Bun) {
      const { stdout, stderr, exited } = Bun.spawn(["/bin/bash", ...argv], options);
      return process.stdout.write((await Promise.all([stdout.text(), stderr.text(), exited]))[0]);
    }
    const child = require("node:child_process").spawn("/bin/bash", argv, options);
    let text = "";
    child.stdout.on("data", (chunk) => (text += chunk));
    child.stderr.resume();
    child.on("close", () => process.stdout.write(text));
  });`;

const script = (size) => `
  let count = 0;
  const next = () => (count < ${size} ? process.stdout.write("echo " + count++ + "\\n") : process.stdout.write("."));
  process.stdin.on("data", next);`;

function confined(root, code) {
  const sandbox = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--die-with-parent"];
  return spawn("bwrap", [...sandbox, process.execPath, "-e", code], { cwd: root, stdio: ["pipe", "pipe", "inherit"] });
}

/** The gate is in neither sandbox, so each command and each answer passes through the host. */
function relay() {
  const start = (root, size) => [confined(root, script(size)), confined(root, spawner)];
  let children;
  const end = () => {
    for (const child of children ?? []) child.stdin.end();
  };
  return {
    async work(root, size) {
      children ??= start(root, size);
      const [asking, running] = children;
      running.stdout.on("data", (answer) => asking.stdin.write(answer));
      asking.stdout.on("data", (line) => (line.at(-1) === 10 ? running.stdin.write(line) : asking.emit("done")));
      asking.stdin.write("\n");
      await once(asking, "done");
      // Each round has fresh processes, as each run does. They start in the pause.
      setImmediate(() => {
        end();
        children = start(root, size);
      });
    },
    stop: () => setImmediate(end),
  };
}

export const commands = {
  name: "a script's sandbox, the host and a spawner's sandbox, all started ahead",
  make: relay,
};
