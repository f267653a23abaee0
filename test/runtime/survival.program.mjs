// Run by survival.test.ts on each runtime. Prints what each way of going wrong came to. Every loop ends by itself.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createCodeMode } from "../../dist/index.js";
import { timeOutAfter } from "../support/deadline.mjs";

const [directory, mode] = process.argv.slice(2);
const marker = `sleep 44.${process.pid}`;
const blocker = `sleep 43.${process.pid}`;
const live = () =>
  readdirSync("/proc").flatMap((pid) => {
    try {
      const [status, parent] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
      const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
      return /^\d+$/.test(pid) && status !== "Z" ? { parent: Number(parent), command } : [];
    } catch {
      return [];
    }
  });

async function waitUntil(isSo) {
  for (const end = Date.now() + 30_000; !isSo(); await sleep(10)) {
    if (Date.now() > end) throw new Error(`It never came true that ${isSo}`);
  }
}

const until = "const end = Date.now() + 30000;";
const cases = {
  "busy loop": [`${until} while (Date.now() < end);`, {}],
  "microtask loop": [`${until} while (Date.now() < end) await 0;`, {}],
  "growing Buffers": [
    "const all = []; for (let i = 0; i < 200; i++) all.push(Buffer.alloc(5e6, 1)); await new Promise(() => {})",
    { maxMemoryDeltaMb: 100 },
  ],
  "growing Map": [
    "const map = new Map(); for (let i = 0; i < 8e6; i++) map.set(i, { i }); await new Promise(() => {})",
    { maxMemoryDeltaMb: 100 },
  ],
  abort: [`require("child_process").execSync("${blocker}")`, {}],
  crash: ['process.kill(process.pid, "SIGKILL")', {}],
};

const codeMode = createCodeMode({ directory, sandbox: { mode } });
const bystander = codeMode.run(
  'while (!(await exists("finished"))) await new Promise((r) => setTimeout(r, 50)); return "unharmed"',
  { sessionID: "other", timeout: 120_000 },
);
const { result: scratch } = await codeMode.run("tmp");
const outcomes = {};
for (const [name, [code, options]] of Object.entries(cases)) {
  const controller = new AbortController();
  const mark = join(scratch, name);
  const opening = `console.log("before"); await bash("setsid ${marker} & ${marker} &"); require("fs").writeFileSync("${mark}", "");`;
  const start = (deadline) =>
    codeMode.run(`${opening} ${code}`, { ...options, ...deadline, signal: controller.signal });
  const begun = () => waitUntil(() => existsSync(mark));
  const running = name.endsWith("loop") ? timeOutAfter(begun, start) : start();
  if (name === "abort") {
    await waitUntil(() => live().some(({ command }) => command === blocker));
    controller.abort();
  }
  const { status, logs } = await running;
  outcomes[name] = { status, logs, left: live().filter(({ command }) => command === marker).length };
}
const late =
  'const p = read("missing"); while (!require("util").inspect(p).includes("<rejected>")) await new Promise((r) => setTimeout(r, 10)); await p.catch(() => {});\nawait write("finished", ""); state.f = (n) => n + 1;\nnull.x';
const { error } = await codeMode.run(late);
const { result: next } = await codeMode.run(
  'import { readFileSync } from "fs"; return [state.f(1), readFileSync("finished", "utf8"), (await glob("fin*"))[0]]',
);
const { result } = await bystander;
await codeMode.dispose();
console.log(
  JSON.stringify({
    outcomes,
    line: error.line,
    next,
    bystander: result,
    children: live().filter(({ parent }) => parent === process.pid),
  }),
);
