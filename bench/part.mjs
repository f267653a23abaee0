// One part of the benchmark on the runtime that runs this file. Prints its figures as JSON.
import { figures } from "./figures.mjs";
import { forks } from "./forks.mjs";
import { ratios } from "./ratios.mjs";
import { soak } from "./soak.mjs";
import { stalls } from "./stalls.mjs";

const [name, size, only] = process.argv.slice(2);
const isTiny = size === "tiny";
const usual = isTiny ? { scale: 0.01, rounds: 1, pauseMs: 0, only } : { scale: 1, rounds: 7, pauseMs: 300, only };
const atMost = (rounds) => ({ ...usual, rounds: Math.min(usual.rounds, rounds) });
const parts = {
  ratios: () => ratios(usual),
  code: async () => (await import("./code.mjs")).code(atMost(5)),
  figures: () => figures(atMost(5)),
  stalls: () => stalls(usual),
  forks: () => forks(atMost(5)),
  scale: () => ratios({ ...atMost(3), scale: usual.scale * 10, isGrown: true }),
  start: async () =>
    (await import("./start.mjs")).start(isTiny ? { rounds: 1, versions: [1] } : { rounds: 21, versions: [1, 2] }),
  soak: () => soak(isTiny ? { runs: 40, sessions: 20 } : { runs: 2000, sessions: 20 }),
};
console.log(JSON.stringify(await parts[name]()));
