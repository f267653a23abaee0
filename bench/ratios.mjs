import { equal } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { cases } from "./cases.mjs";
import { repository, unchangedRepository } from "./fixture.mjs";
import { confined, expectResult, median, memoryOf, runners, timed } from "./measure.mjs";

const repositories = new Map();
function sharedRepository(files) {
  if (!repositories.has(files)) repositories.set(files, repository(files));
  return repositories.get(files);
}

/** A new host starts its spare runner in this time. */
const warmingMs = 700;
/** After a run the next worker rehearses, which must not slow what is measured next. So that pause is this much longer. */
const settling = 2;

/** The bare primitive, a whole run() and the floor take turns. The first round only warms them. */
async function compare({ files, script, bare, floor, times = 1, isFirst }, size, { rounds, pauseMs }) {
  const root = (isFirst ? unchangedRepository : sharedRepository)(files(size));
  const open = () => confined(root, { timeout: 600_000 });
  let codeMode = open();
  const least = floor?.make();
  const afterPause = async (work, ms = pauseMs) => {
    await sleep(ms);
    const values = [];
    const all = await timed(async () => {
      for (let n = 0; n < times; n++) values.push(await work());
    });
    return { ms: all.ms / times, values };
  };
  const [bareMs, runMs, floorMs] = [[], [], []];
  for (let round = 0; round <= rounds; round++) {
    const expected = await afterPause(() => bare(root, size), least ? pauseMs : pauseMs * settling);
    if (isFirst) codeMode = await codeMode.dispose().then(open);
    const run = await afterPause(() => codeMode.run(script(size)), isFirst ? warmingMs : pauseMs);
    for (const value of run.values) expectResult(value, expected.values[0]);
    const lowest = least && (await afterPause(() => least.work(root, size), pauseMs * settling));
    // A floor that gives an answer must give the right one.
    for (const value of lowest?.values ?? []) equal(value ?? expected.values[0], expected.values[0]);
    if (round === 0) continue;
    bareMs.push(expected.ms);
    runMs.push(run.ms);
    floorMs.push(lowest?.ms);
  }
  const runnerMb = Math.max(...runners().map(({ pid }) => memoryOf(pid, "VmHWM")), 0);
  await codeMode.dispose();
  least?.stop?.();
  return { bareMs: median(bareMs), runMs: median(runMs), runnerMb, floor: floor?.name, floorMs: median(floorMs) };
}

export async function ratios({ scale, isGrown, only = "", ...settings }) {
  const rows = [];
  for (const each of cases.filter(({ name, grows }) => (grows || !isGrown) && new RegExp(only, "i").test(name))) {
    const { name, baseline, goal, size } = each;
    const rounds = each.times || each.isFirst ? Math.min(settings.rounds, 5) : settings.rounds;
    rows.push({ name, baseline, goal, ...(await compare(each, Math.ceil(size * scale), { ...settings, rounds })) });
  }
  return rows;
}
