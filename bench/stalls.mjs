// How long large changes hold the host's thread, and what it costs to find the changes of a command.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { repository } from "./fixture.mjs";
import { confined, expectResult, median, timed } from "./measure.mjs";

/** The longest that a timer which is due every millisecond has had to wait. */
async function watched(work) {
  let last = performance.now();
  let stallMs = 0;
  const tick = () => {
    stallMs = Math.max(stallMs, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  const { ms, value } = await timed(work);
  tick();
  clearInterval(timer);
  return { ms, stallMs, value };
}

async function changes(root, files, lines) {
  const codeMode = confined(root, { timeout: 600_000 });
  writeFileSync(join(root, "long.txt"), `first\n${"line\n".repeat(lines - 2)}last\n`);
  const undo = "await fs.undo()";
  const steps = [
    ["Copy", 'await fs.copy("src", "copy")', files],
    ["Undo the copy", undo, files],
    ["Move", 'await fs.move("src", "moved")', 2 * files],
    ["Undo the move", undo, 2 * files],
    ["Remove", 'await fs.remove("src")', files],
    ["Undo the removal", undo, files],
    ["Edit both ends of a million lines", 'await edit("long.txt", /^(first|last)$/gm, "$1!")', 1],
  ];
  await codeMode.run("1");
  const rows = [];
  for (const [name, code, changed] of steps) {
    await sleep(500);
    const { value: run, ...times } = await watched(() => codeMode.run(code));
    expectResult({ ...run, result: run.changes.length }, changed);
    rows.push({ name, ...times });
  }
  await codeMode.dispose();
  return rows;
}

/** The first host has to pin git's objects, and later ones find them pinned. */
async function commands(root, rounds) {
  const status = async () => (await timed(() => execFileSync("git", ["status", "--short"], { cwd: root }))).ms;
  const command = async (codeMode) => {
    await sleep(1000);
    const { ms, value } = await timed(() => codeMode.run('(await bash("echo hi")).stdout'));
    expectResult(value, "hi\n");
    return ms;
  };
  const [statusMs, firstMs, laterMs] = [[], [], []];
  for (let round = 0; round <= rounds; round++) {
    statusMs.push(await status());
    const codeMode = confined(root, { timeout: 600_000 });
    firstMs.push(await command(codeMode));
    laterMs.push(await command(codeMode));
    await codeMode.dispose();
  }
  return {
    statusMs: median(statusMs),
    veryFirstMs: firstMs[0],
    firstMs: median(firstMs.slice(1)),
    laterMs: median(laterMs),
  };
}

export async function stalls({ scale, rounds }) {
  const files = Math.ceil(50_000 * scale);
  const root = repository(files);
  // A clone's objects are packed.
  execFileSync("git", ["gc", "-q"], { cwd: root });
  return { commands: await commands(root, rounds), changes: await changes(root, files, Math.ceil(1_000_000 * scale)) };
}
