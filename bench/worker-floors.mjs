// Floors for work that a script does by itself: the bare work, in a fresh worker that waits in another process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { parse } from "@babel/parser";
import { rgPath } from "@vscode/ripgrep";
import { nameOf } from "./fixture.mjs";

/** Runs each line of its input in a worker of its own, which was started ahead. With `ahead` 2, so was the next. */
function workerProcess(scriptFor, ahead = 1) {
  const thread = `
    globalThis.require = require;
    const { writeSync } = require("node:fs");
    require("node:child_process");
    const run = async (code) => writeSync(1, String(await (0, eval)(JSON.parse(code))));
    run('"[]"');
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
  let replacing;
  return {
    async work(root, size) {
      await replacing;
      const code = scriptFor(root, size);
      parse(code, { plugins: ["typescript"] });
      child.stdin.write(`${JSON.stringify(code)}\n`);
      const [answer] = await once(child.stdout, "data");
      // Not part of this run's time, but it must come before the next script.
      replacing = nextTurn().then(() => child.stdin.write("\n"));
      return Number(answer);
    },
    stop: () => setImmediate(() => child.stdin.end()),
  };
}

const one = () => "1";
export const empty = { name: "a parser, then a waiting worker in another process", make: () => workerProcess(one) };
export const emptyInRow = { name: "the same, with a fresh worker for each", make: () => workerProcess(one, 2) };

function inWorker(work, ...more) {
  const scriptFor = (root, size) => `const nameOf = ${nameOf}; (${work})(...${JSON.stringify([root, size, ...more])})`;
  return { name: "the baseline's own work, in such a worker", make: () => workerProcess(scriptFor) };
}

export const reads = inWorker((root, size) => {
  const { readFileSync } = globalThis.require("node:fs");
  let total = 0;
  for (let n = 0; n < size; n++) total += readFileSync(`${root}/${nameOf(n)}`, "utf8").length;
  return total;
});

/** Results come sorted, so that they are the same each time. */
function sortedLines(cwd, _, program, ...args) {
  const options = { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: 2 ** 30 };
  const printed = globalThis.require("node:child_process").execFileSync(program, args, options);
  return printed.split("\n").slice(0, -1).sort().length;
}

export const grep = inWorker(sortedLines, rgPath, "-n", "needle");
export const glob = inWorker(sortedLines, rgPath, "--files");
