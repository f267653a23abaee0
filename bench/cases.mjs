// Each kind of work as a script and as the bare primitive. Both give a value, and the two must agree.
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { rgPath } from "@vscode/ripgrep";
import { nameOf } from "./fixture.mjs";
import * as floors from "./floors.mjs";

const rg = (cwd, ...args) =>
  execFileSync(rgPath, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: 2 ** 30 })
    .split("\n")
    .slice(0, -1);
const prelude = `const nameOf = ${nameOf};`;

/** `files` is the size of the repository that `size` units of work are done in. */
export const cases = [
  {
    name: "An empty script",
    baseline: "starting one worker",
    goal: 0.33,
    size: 1,
    files: () => 0,
    script: () => "1",
    async bare() {
      const worker = new Worker('require("node:worker_threads").parentPort.postMessage(1)', {
        eval: true,
        execArgv: [],
      });
      return (await once(worker, "message"))[0];
    },
    floor: { name: "esbuild, then a waiting process", make: floors.empty },
  },
  {
    name: "2,000 reads of 4 KB",
    baseline: "`readFileSync` loop",
    goal: 2.5,
    size: 2000,
    files: (size) => size * 5,
    script: (size) =>
      `${prelude} let total = 0; for (let n = 0; n < ${size}; n++) total += (await read(nameOf(n))).length; return total`,
    bare(root, size) {
      let total = 0;
      for (let n = 0; n < size; n++) total += readFileSync(join(root, nameOf(n)), "utf8").length;
      return total;
    },
  },
  {
    name: "1,000 edits in `Promise.all`",
    baseline: "read, replace, write loop",
    goal: 3,
    size: 1000,
    files: (size) => size * 10,
    script: (size) =>
      `${prelude} return (await Promise.all(Array.from({ length: ${size} }, (_, n) => edit(nameOf(n), "version: B", "version: A")))).length`,
    bare(root, size) {
      for (let n = 0; n < size; n++) {
        const path = join(root, nameOf(n));
        writeFileSync(path, readFileSync(path, "utf8").replace("version: A", "version: B"));
      }
      return size;
    },
  },
  {
    name: "grep over 10,000 files",
    baseline: "`rg -n`",
    goal: 1.3,
    size: 10_000,
    files: (size) => size,
    script: () => 'return (await grep("needle")).length',
    bare: (root) => rg(root, "-n", "needle").length,
  },
  {
    name: "glob over 10,000 files",
    baseline: "`rg --files`, sorted",
    goal: 2,
    size: 10_000,
    files: (size) => size,
    script: () => 'return (await glob("**/*.ts", { maxResults: Infinity })).length',
    bare: (root) => rg(root, "--files").sort().length,
  },
  {
    name: "100 commands",
    baseline: '`spawnSync("bash")` loop',
    goal: 1.25,
    size: 100,
    files: () => 100,
    script: (size) =>
      `let text = ""; for (let n = 0; n < ${size}; n++) text += (await bash("echo " + n)).stdout; return text.length`,
    bare(root, size) {
      let text = "";
      for (let n = 0; n < size; n++)
        text += spawnSync("bash", ["-c", `echo ${n}`], { cwd: root, stdio: ["ignore", "pipe", "pipe"] }).stdout;
      return text.length;
    },
    floor: { name: "a spawner under bwrap, between two git listings", make: floors.commands },
  },
];
