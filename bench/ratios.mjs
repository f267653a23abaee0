import { setTimeout as sleep } from "node:timers/promises";
import { cases } from "./cases.mjs";
import { repository } from "./fixture.mjs";
import { confined, expectResult, median, memoryOf, runners, timed } from "./measure.mjs";

const repositories = new Map();
export function sharedRepository(files) {
  if (!repositories.has(files)) repositories.set(files, repository(files));
  return repositories.get(files);
}

/** The bare primitive and a whole run() take turns. The first round only warms both. */
async function compare({ files, script, bare, floor }, size, { rounds, pauseMs }) {
  const root = sharedRepository(files(size));
  const codeMode = confined(root, { timeout: 600_000 });
  const least = floor?.make();
  const [bareMs, runMs, floorMs] = [[], [], []];
  for (let round = 0; round <= rounds; round++) {
    await sleep(pauseMs);
    const expected = await timed(() => bare(root, size));
    await sleep(pauseMs);
    const run = await timed(() => codeMode.run(script(size)));
    expectResult(run.value, expected.value);
    await sleep(least ? pauseMs : 0);
    const leastMs = least && (await timed(() => least.work(root, size))).ms;
    if (round === 0) continue;
    bareMs.push(expected.ms);
    runMs.push(run.ms);
    floorMs.push(leastMs);
  }
  const runnerMb = Math.max(...runners().map(({ pid }) => memoryOf(pid, "VmHWM")), 0);
  await codeMode.dispose();
  least?.stop?.();
  return { bareMs: median(bareMs), runMs: median(runMs), runnerMb, floor: floor?.name, floorMs: median(floorMs) };
}

export async function ratios({ scale, isGrown, ...settings }) {
  const rows = [];
  for (const each of cases.filter(({ size }) => !isGrown || size > 1)) {
    const { name, baseline, goal, size } = each;
    rows.push({ name, baseline, goal, ...(await compare(each, Math.ceil(size * scale), settings)) });
  }
  return rows;
}
