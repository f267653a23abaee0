// What a model waits for: the time from its tool call to OpenCode's next request.
// One side is an OpenCode without the plugin, which gets the native call. The other has the plugin, and gets the script.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { script } from "../test/support/model.ts";
import { startConversation } from "./conversation.mjs";
import { addIgnoredFiles, repository, scratch } from "./fixture.mjs";
import { median } from "./measure.mjs";
import { callIn } from "./native-calls.mjs";
import { processorMsDuring } from "./processes.mjs";
import { oneCommand, rows } from "./turn-rows.mjs";

const fullSize = { files: 10_000, filesToRead: 2000, filesToChange: 1000, pauseMs: 1000, afterMs: 2000 };
const tinySize = { files: 300, filesToRead: 200, filesToChange: 100, pauseMs: 0, afterMs: 100 };

/** One side of the comparison, with a project and a home folder of its own. `plugin` is a folder, or false. */
class Side {
  constructor({ version, plugin, size, ignored }) {
    this.version = version;
    this.plugin = plugin;
    this.size = size;
    this.project = { ...size, root: repository(size.files) };
    this.home = mkdtempSync(join(scratch, "home-"));
    if (ignored > 0) addIgnoredFiles(this.project.root, ignored);
  }

  async start() {
    const { version, plugin, home } = this;
    const options = { sandbox: { mode: "required" } };
    this.conversation = await startConversation({ version, plugin, options, home, directory: this.project.root });
  }

  async stop() {
    await this.conversation?.end();
    this.conversation = undefined;
  }

  /** Gives the model's wait, once the result has passed its check. */
  async take(turn, { isNative = !this.plugin } = {}) {
    const call = isNative ? callIn(this.version, turn.native) : script(turn.code);
    const { ms, result } = await this.conversation.call(call);
    turn.check(result);
    return ms;
  }

  /** One round of a row, in milliseconds. */
  async measure(row, round) {
    const { pauseMs, afterMs } = this.size;
    const turn = row.turn(this.project, round);
    if (turn.prepare) await this.take(turn.prepare, { isNative: true });
    // In the row for processor time, the round before has already ended with a longer wait.
    if (!row.goalMs || round === 0) await sleep(pauseMs);
    const waitMs = await this.take(turn);
    return row.goalMs ? processorMsDuring(this.conversation.pid, afterMs) : waitMs;
  }
}

/** Each round starts OpenCode anew, and the sides alternate. */
async function firstCalls(sides, row, rounds) {
  const samples = sides.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, side] of sides.entries()) {
      await side.start();
      samples[index].push(await side.measure(row, round));
      await side.stop();
    }
  }
  return samples;
}

/** A side takes all its rounds in a row. If the sides alternated, each would rest for two pauses between its calls. */
async function laterCalls(sides, row, rounds) {
  const samples = sides.map(() => []);
  for (const [index, side] of sides.entries()) {
    if (!side.conversation) {
      await side.start();
      // The first call has a row of its own, and must not count towards this one.
      await side.take(oneCommand(side.project, 0));
    }
    for (let round = 0; round < rounds; round++) samples[index].push(await side.measure(row, round));
  }
  return samples;
}

async function turnsIn(version, { packageFolder, isTiny, ignored, rowIds, rounds }) {
  const size = isTiny ? tinySize : fullSize;
  const sides = [false, packageFolder].map((plugin) => new Side({ version, plugin, size, ignored }));
  const results = [];
  try {
    for (const row of rows.filter(({ id }) => rowIds.includes(id))) {
      const measureRow = row.id === "first" ? firstCalls : laterCalls;
      const [native, scripted] = await measureRow(sides, row, rounds ?? row.rounds);
      const list = (samples) => samples.map(Math.round).join(" ");
      console.error(`OpenCode ${version}, ${row.id}: script ${list(scripted)} ms; native ${list(native)} ms`);
      results.push({ ...row, nativeMs: median(native), scriptMs: median(scripted) });
    }
  } finally {
    for (const side of sides) await side.stop();
  }
  return results;
}

export async function turns(settings) {
  const columns = {};
  for (const version of settings.versions) columns[`OpenCode ${version}`] = await turnsIn(version, settings);
  return columns;
}
