// The least that a kind of work can cost while it keeps our promises, with none of our code in it.
import { execFileSync } from "node:child_process";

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
