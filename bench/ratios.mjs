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
async function compare({ files, script, bare }, size, { rounds, pauseMs }) {
  const root = sharedRepository(files(size));
  const codeMode = confined(root, { timeout: 600_000 });
  const [bareMs, runMs] = [[], []];
  for (let round = 0; round <= rounds; round++) {
    await sleep(pauseMs);
    const expected = await timed(() => bare(root, size));
    await sleep(pauseMs);
    const run = await timed(() => codeMode.run(script(size)));
    expectResult(run.value, expected.value);
    if (round > 0) bareMs.push(expected.ms) && runMs.push(run.ms);
  }
  const runnerMb = Math.max(...runners().map(({ pid }) => memoryOf(pid, "VmHWM")), 0);
  await codeMode.dispose();
  return { bareMs: median(bareMs), runMs: median(runMs), runnerMb };
}

export async function ratios({ scale, only = "", ...settings }) {
  const rows = [];
  for (const each of cases.filter(({ name, size }) => name.includes(only) && (scale <= 1 || size > 1))) {
    const { name, baseline, goal, size } = each;
    rows.push({ name, baseline, goal, ...(await compare(each, Math.ceil(size * scale), settings)) });
  }
  return rows;
}
