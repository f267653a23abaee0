// Each kind of work as a script and as the bare primitive. Both give a value, and the two must agree.
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { rgPath } from "@vscode/ripgrep";
import * as commandFloors from "./command-floors.mjs";
import * as editFloors from "./edit-floors.mjs";
import { nameOf } from "./fixture.mjs";
import * as workerFloors from "./worker-floors.mjs";

const rg = (cwd, ...args) =>
  execFileSync(rgPath, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: 2 ** 30 })
    .split("\n")
    .slice(0, -1);
const prelude = `const nameOf = ${nameOf};`;

async function startWorker() {
  const worker = new Worker('require("node:worker_threads").parentPort.postMessage(1)', { eval: true, execArgv: [] });
  return (await once(worker, "message"))[0];
}

const empty = { baseline: "starting a worker", size: 1, files: () => 0, script: () => "1", bare: startWorker };

const oneCommand = {
  baseline: "`git status`",
  size: 10_000,
  files: (size) => size,
  script: () => '(await bash("true")).stdout',
  bare: (root) => execFileSync("git", ["status", "--short"], { cwd: root, encoding: "utf8" }),
};

/** The loop changes each file, and the script changes it back. */
const editing = {
  baseline: "a read, replace and write loop",
  size: 1000,
  files: (size) => size * 10,
  bare(root, size) {
    for (let n = 0; n < size; n++) {
      const path = join(root, nameOf(n));
      writeFileSync(path, readFileSync(path, "utf8").replace("version: A", "version: B"));
    }
    return size;
  },
};

/** The folders of the files that `editing` changes. */
const globOf = (size) => (size > 1000 ? "src/d{?,??}/*.ts" : "src/d?/*.ts");

/**
 * `files` is the size of the repository that `size` units of work are done in. `times` repeats the work with no pause.
 * With `isFirst`, each run is the first of a new host. `npm run bench -- scale` leaves out those that are not `grows`.
 */
export const cases = [
  { ...empty, name: "An empty script, after a pause", goal: 0.33, floor: workerFloors.empty },
  { ...empty, name: "The same, twenty in a row", goal: 1.5, times: 20, floor: workerFloors.emptyInRow },
  { ...oneCommand, name: "One command among 10,000 files", goal: 3, grows: true },
  { ...oneCommand, name: "The same, a host's first", goal: 4, isFirst: true },
  { ...oneCommand, name: "The same among 100,000 files", goal: 4, isFirst: true, size: 100_000 },
  {
    name: "2,000 reads of 4 KB",
    baseline: "a `readFileSync` loop",
    goal: 1.5,
    grows: true,
    size: 2000,
    files: (size) => size * 5,
    script: (size) =>
      `${prelude} let total = 0; for (let n = 0; n < ${size}; n++) total += (await read(nameOf(n))).length; return total`,
    bare(root, size) {
      let total = 0;
      for (let n = 0; n < size; n++) total += readFileSync(join(root, nameOf(n)), "utf8").length;
      return total;
    },
    floor: workerFloors.reads,
  },
  {
    ...editing,
    name: "1,000 edits in `Promise.all`",
    goal: 3,
    grows: true,
    script: (size) =>
      `${prelude} return (await Promise.all(Array.from({ length: ${size} }, (_, n) => edit(nameOf(n), "version: B", "version: A")))).length`,
    floor: editFloors.edits,
  },
  {
    ...editing,
    name: "The same through `replace`",
    goal: 1.7,
    grows: true,
    script: (size) => `(await replace("version: B", "version: A", { glob: "${globOf(size)}" })).files.length`,
    floor: editFloors.replacing(globOf),
  },
  {
    name: "grep over 10,000 files",
    baseline: "`rg -n`",
    goal: 1.2,
    grows: true,
    size: 10_000,
    files: (size) => size,
    script: () => 'return (await grep("needle")).length',
    bare: (root) => rg(root, "-n", "needle").length,
    floor: workerFloors.grep,
  },
  {
    name: "glob over 10,000 files",
    baseline: "`rg --files`, sorted",
    goal: 2,
    grows: true,
    size: 10_000,
    files: (size) => size,
    script: () => 'return (await glob("**/*.ts", { maxResults: Infinity })).length',
    bare: (root) => rg(root, "--files").sort().length,
    floor: workerFloors.glob,
  },
  {
    name: "100 commands",
    baseline: 'a `spawnSync("bash")` loop',
    goal: 1.25,
    grows: true,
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
    floor: commandFloors.commands,
  },
];
