// The least that a kind of work can cost while it keeps our promises, with none of our code in it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

import { transform } from "esbuild";

/** A transpile, and a round trip to a thread in another process. */
export function empty() {
  const echo = `
    const worker = new (require("node:worker_threads").Worker)(
      'require("node:worker_threads").parentPort.on("message", (code) => require("node:fs").writeSync(1, String((0, eval)(code))))', { eval: true, execArgv: [] });
    process.stdin.on("data", (code) => worker.postMessage(String(code))).on("end", () => process.exit());`;
  const child = spawn(process.execPath, ["-e", echo], { stdio: ["pipe", "pipe", "inherit"] });
  return {
    async work() {
      child.stdin.write((await transform("1", { loader: "ts" })).code);
      await once(child.stdout, "data");
    },
    stop: () => child.stdin.end(),
  };
}

/** One sandbox with a runtime in it that can run commands side by side, and git's list of files before and after. */
export const commands = () => ({
  work(root, size) {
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
  },
});
