// How long large changes block the host's thread.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { repository } from "./fixture.mjs";
import { expectResult, timed } from "./measure.mjs";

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

export async function stalls({ open, isTiny }) {
  const files = isTiny ? 500 : 50_000;
  const lines = isTiny ? 10_000 : 1_000_000;
  const root = repository(files);
  const codeMode = open(root, { timeout: 600_000 });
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
    await sleep(isTiny ? 0 : 500);
    const { value: run, ...times } = await watched(() => codeMode.run(code));
    expectResult({ ...run, result: run.changes.length }, changed);
    rows.push({ name, ...times });
  }
  await codeMode.dispose();
  return rows;
}
