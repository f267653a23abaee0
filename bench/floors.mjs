// The least that a kind of work can cost while it keeps our promises, with none of our code in it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

import { transform } from "esbuild";

/** Runs each line of its input in a worker of its own, which was started ahead. With `ahead` 2, so was the next. */
function workerProcess(ahead) {
  const thread = `
    const { writeSync } = require("node:fs");
    const run = (code) => writeSync(1, String((0, eval)(code)));
    run("''");
    require("node:worker_threads").parentPort.on("message", run);`;
  const main = `
    const start = () => new (require("node:worker_threads").Worker)(${JSON.stringify(thread)}, { eval: true, execArgv: [] });
    const workers = Array.from({ length: ${ahead} }, start);
    require("node:readline").createInterface({ input: process.stdin }).on("close", () => process.exit()).on("line", (code) => {
      if (code) return workers[0].postMessage(code);
      workers.shift().terminate();
      workers.push(start());
    });`;
  const child = spawn(process.execPath, ["-e", main], { stdio: ["pipe", "pipe", "inherit"] });
  return {
    async work() {
      child.stdin.write((await transform("1", { loader: "ts" })).code);
      await once(child.stdout, "data");
      setImmediate(() => child.stdin.write("\n"));
    },
    stop: () => setImmediate(() => child.stdin.end()),
  };
}

export const empty = { name: "esbuild, then a waiting worker in another process", make: () => workerProcess(1) };
export const emptyInRow = { name: "the same, with a fresh worker for each", make: () => workerProcess(2) };

/** One sandbox with a runtime in it that can run commands side by side, and git's list of files before and after. */
function runCommands(root, size) {
  const confined = (...argv) =>
    execFileSync("bwrap", ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all", ...argv], {
      cwd: root,
      env: { PATH: process.env.PATH },
      stdio: ["ignore", "pipe", "inherit"],
    });
  const loop = `(async () => { for (let n = 0; n < ${size}; n++) await new Promise((done) => require("node:child_process").execFile("bash", ["--norc", "-c", "echo " + n], done)) })()`;
  confined("git", "ls-files", "-co", "--exclude-standard");
  confined(process.execPath, "-e", loop);
  confined("git", "ls-files", "-co", "--exclude-standard");
}

export const commands = {
  name: "a spawner under bwrap, between two git listings",
  make: () => ({ work: runCommands }),
};
