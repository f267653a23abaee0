// Runs each script on the runtime that runs this program, and prints the results.
import { createCodeMode } from "../../dist/index.js";

const [directory, scripts] = process.argv.slice(2);
const codeMode = createCodeMode({ directory, permission: { read: { "secret*": "deny" } } });
const results = {};
for (const script of JSON.parse(scripts)) {
  const { success, result, output } = await codeMode.run(script);
  results[script] = success ? result : output;
}
await codeMode.dispose();
console.log(JSON.stringify(results));
