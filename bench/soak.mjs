// Many sessions at once, with one run in ten going wrong. Throws on a wrong result or a leak.
import { deepStrictEqual, ok } from "node:assert";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { nameOf, repository } from "./fixture.mjs";
import { expectResult, median } from "./measure.mjs";
import { descendants } from "./processes.mjs";

const good = [
  (n) => [`${n} + 1`, n + 1],
  (n) => [`(await read("${nameOf(n % 60)}")).length`, 4096],
  () => ['(await grep("needle", { path: "src" })).length', 20],
  (n, session) => [
    `await write("own/${session}", "<${n}>"); await edit("own/${session}", "<", "["); return read("own/${session}")`,
    `[${n}>`,
  ],
  (n) => [`(await bash("sleep 30 & echo ${n}")).stdout`, `${n}\n`],
  (n) => [
    `const trial = await fork(() => bash("echo ${n} > trial.txt; cat trial.txt")); await trial.discard(); return trial.value.stdout`,
    `${n}\n`,
  ],
  () => ['(await code.references("twice")).length', 3],
];
const library = {
  "tsconfig.json": '{ "include": ["lib"] }',
  "lib/twice.ts": "export const twice = (n: number) => 2 * n;\n",
  "lib/use.ts": 'import { twice } from "./twice";\ntwice(1);\ntwice(2);\n',
};
const bad = [
  ["timeout", "for (const end = Date.now() + 30000; Date.now() < end; );", () => ({ timeout: 200 })],
  [
    "memory",
    "const all = []; for (let n = 0; n < 400; n++) all.push(Buffer.alloc(2 ** 20, 1))",
    () => ({ maxMemoryDeltaMb: 48 }),
  ],
  ["aborted", 'await bash("sleep 30")', () => ({ signal: AbortSignal.timeout(3000) })],
];

const sessions = 20;

const descriptors = () => readdirSync("/proc/self/fd").length;
/** What a full collection leaves. */
function liveMb() {
  if (globalThis.Bun) Bun.gc(true);
  else globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 2 ** 20;
}

export async function soak({ open, isTiny }) {
  const runs = isTiny ? 40 : 2000;
  const root = repository(60);
  mkdirSync(join(root, "lib"));
  for (const [name, text] of Object.entries(library)) writeFileSync(join(root, name), text);
  // A runtime opens a few descriptors of its own the first time that it starts a process.
  const first = open(root);
  await first.run('await bash("true")').finally(first.dispose);
  const before = descriptors();
  const codeMode = open(root);
  const samples = [];
  let started = 0;
  let mostProcesses = 0;
  const began = performance.now();

  async function work(sessionID) {
    for (let count = 1; started < runs; ) {
      const n = started++;
      if (n % Math.ceil(runs / 40) === 0) {
        samples.push({ live: liveMb(), resident: process.memoryUsage().rss / 2 ** 20 });
        mostProcesses = Math.max(mostProcesses, descendants().length);
      }
      if (n % 10 === 9) {
        const [status, code, options] = bad[Math.floor(n / 10) % bad.length];
        deepStrictEqual((await codeMode.run(`state.count = -1; ${code}`, { sessionID, ...options() })).status, status);
      } else {
        const [code, expected] = good[n % good.length](n, sessionID);
        const script = `state.count = (state.count ?? 0) + 1; if (state.count !== ${count++}) throw state; ${code}`;
        expectResult(await codeMode.run(script, { sessionID }), expected);
      }
    }
  }
  await Promise.all(Array.from({ length: sessions }, (_, index) => work(`session-${index}`))).finally(codeMode.dispose);
  const seconds = (performance.now() - began) / 1000;
  await new Promise((resolve) => setTimeout(resolve, 200));
  deepStrictEqual(descendants(), []);
  ok(descriptors() <= before, `${descriptors() - before} descriptors are left open`);
  const quarter = (index, key) =>
    median(
      samples
        .slice(Math.floor((samples.length * index) / 4), Math.ceil((samples.length * (index + 1)) / 4))
        .map((sample) => sample[key]),
    );
  return {
    runs,
    seconds,
    mostProcesses,
    liveMb: [quarter(2, "live"), quarter(3, "live")],
    residentMb: [quarter(2, "resident"), quarter(3, "resident")],
  };
}
