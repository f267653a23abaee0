// What a fork on an overlay costs: to make and discard, and to run tests in.
import { ok } from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { nameOf, repository, unchangedRepository } from "./fixture.mjs";
import { confined, expectResult, median, timed } from "./measure.mjs";

/** The median of each piece of work, and under `first` its time in a round that only warms them. */
async function inTurns(works, { rounds, pauseMs }) {
  const all = Object.fromEntries(Object.keys(works).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, work] of Object.entries(works)) {
      await sleep(pauseMs);
      all[name].push((await timed(work)).ms);
    }
  }
  const each = (pick) => Object.fromEntries(Object.entries(all).map(([name, times]) => [name, pick(times)]));
  return { ...each((times) => median(times.slice(1))), first: each(([first]) => first) };
}

const running = (codeMode, code, expected) => async () => {
  const run = await codeMode.run(code);
  expectResult(run, expected);
  ok(!run.output.includes("whole copy"), run.output);
};

async function making(files, settings) {
  const root = unchangedRepository(files);
  const codeMode = confined(root, { timeout: 600_000 });
  const listing = ["ls-files", "--cached", "--others", "--exclude-standard"];
  const { emptyMs, forkMs, listingMs, first } = await inTurns(
    {
      emptyMs: running(codeMode, "1", 1),
      forkMs: running(codeMode, "await (await fork()).discard(); return 1", 1),
      listingMs: () => execFileSync("git", listing, { cwd: root, maxBuffer: 2 ** 28 }),
    },
    settings,
  );
  await codeMode.dispose();
  return { addedMs: forkMs - emptyMs, firstMs: first.forkMs - emptyMs, listingMs };
}

const testOf = (index, names) => `const fs = require("node:fs");
require("node:test")("part ${index}", () => {
  fs.mkdirSync("out/${index}", { recursive: true });
  const texts = ${JSON.stringify(names)}.map((name) => fs.readFileSync(name, "utf8"));
  for (const text of texts) require("node:assert").match(text, /version/);
  texts.slice(0, 20).forEach((text, n) => fs.writeFileSync("out/${index}/" + n, text));
  fs.rmSync("out/${index}", { recursive: true });
});`;

async function suite(files, settings) {
  const root = repository(files);
  mkdirSync(join(root, "test"));
  for (let index = 0; index < Math.ceil(20 * settings.scale); index++) {
    const names = Array.from({ length: 200 }, (_, n) => nameOf((index * 200 + n) % files));
    writeFileSync(join(root, `test/part${index}.test.cjs`), testOf(index, names));
  }
  const codeMode = confined(root, { timeout: 600_000 });
  const tests = 'bash("node --test test/*.test.cjs")';
  const inFork = `const trial = await fork(() => ${tests}); await trial.discard(); return trial.value.ok`;
  const { projectMs, forkMs } = await inTurns(
    { projectMs: running(codeMode, `(await ${tests}).ok`, true), forkMs: running(codeMode, inFork, true) },
    settings,
  );
  await codeMode.dispose();
  return { projectMs, forkMs };
}

export async function forks(settings) {
  const files = Math.ceil(10_000 * settings.scale);
  const small = await making(files, settings);
  const large = await making(5 * files, settings);
  return { small, large, suite: await suite(files, settings) };
}
