// What is not a ratio to a primitive: first runs, the memory guard, and what an idle host keeps.
import { ok } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { repository } from "./fixture.mjs";
import { confined, expectResult, median, memoryOf, runners, timed } from "./measure.mjs";

async function medianOf(rounds, measure) {
  const values = [];
  for (let round = 0; round < rounds; round++) values.push(await measure(round));
  return median(values);
}

async function runMs(codeMode, code, expected, options) {
  const { ms, value } = await timed(() => codeMode.run(code, options));
  expectResult(value, expected);
  return ms;
}

/** How far past its budget the runner's peak was, from the kernel's own high-water mark. */
async function overshoot(codeMode, budgetMb, pauseMs) {
  const sessionID = "hog";
  await codeMode.run("1", { sessionID, maxMemoryDeltaMb: budgetMb });
  await sleep(pauseMs + 1000);
  const [{ pid }] = runners();
  const start = memoryOf(pid, "VmRSS");
  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, memoryOf(pid, "VmHWM"));
  }, 1);
  const run = await codeMode.run(
    `const all = []; for (let n = 0; n < ${budgetMb * 2}; n++) all.push(Buffer.alloc(2 ** 20, 1))`,
    { sessionID, maxMemoryDeltaMb: budgetMb },
  );
  clearInterval(watch);
  ok(run.status === "memory", run.output);
  return ((peak - start) / budgetMb - 1) * 100;
}

export async function figures({ scale, rounds, pauseMs }) {
  const root = repository(100);
  const inNewHost = (work) =>
    medianOf(rounds, async () => {
      const codeMode = confined(root);
      await sleep(pauseMs * 3);
      return work(codeMode).finally(codeMode.dispose);
    });
  const spareMs = await inNewHost((codeMode) => runMs(codeMode, "1", 1));

  const codeMode = confined(root);
  await codeMode.run("1");
  const rested = (work) => medianOf(rounds, (round) => sleep(pauseMs * 2).then(() => work(round)));
  const newSessionMs = await rested((round) => runMs(codeMode, "1", 1, { sessionID: `new-${round}` }));
  await sleep(1500);
  const idle = runners();
  ok(idle.length <= 1, `an idle host kept ${idle.length} runners`);
  const idleMb = idle.reduce((sum, { pid }) => sum + memoryOf(pid, "VmRSS"), 0);
  const overshootPercent = await medianOf(Math.min(rounds, 3), () =>
    overshoot(codeMode, scale < 1 ? 64 : 768, pauseMs),
  );
  await codeMode.dispose();
  return {
    spareMs,
    newSessionMs,
    overshootPercent,
    idleRunners: idle.length,
    idleMb,
  };
}
