// Runs each script twice, hard on another run and after a pause, and prints the results.
import { setTimeout as sleep } from "node:timers/promises";
import { createCodeMode } from "../../dist/index.js";

const [directory, scripts, pauseMs] = process.argv.slice(2);
const codeMode = createCodeMode({ directory, permission: { read: { "secret*": "deny" } } });
const befores = { inRow: () => codeMode.run("1"), afterPause: () => sleep(Number(pauseMs)) };
const results = { inRow: {}, afterPause: {} };
for (const [way, before] of Object.entries(befores)) {
  for (const script of JSON.parse(scripts)) {
    await before();
    const { success, result, output } = await codeMode.run(script);
    results[way][script] = success ? result : output;
  }
}
await codeMode.dispose();
console.log(JSON.stringify(results));
