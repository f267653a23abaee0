// npm run picture. Runs a script in OpenCode 2's real terminal, with a scripted model, and saves the screen as docs/view.svg.
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { register } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { screenToSvg } from "./screen-to-svg.mjs";

register("../test/support/typescript-hooks.mjs", import.meta.url);
const { script } = await import("../test/support/model.ts");
const { git, put } = await import("../test/support/project.ts");
const { openTerminal } = await import("../test/support/terminal.ts");

const size = { columns: 100, rows: 42 };
const files = {
  "package.json": '{ "type": "module" }\n',
  "src/cart.js": "export function calcTotal(items) {\n  return items.reduce((sum, { price }) => sum + price, 0);\n}\n",
  "src/checkout.js":
    'import * as cart from "./cart.js";\nexport const amountDue = (items) => cart.calcTotal(items) * 1.2;\n',
  "test/checkout.test.js": `import assert from "node:assert";
import { amountDue } from "../src/checkout.js";
assert.equal(amountDue([{ price: 10 }]), 12);
console.log("ok: amountDue adds the tax");
`,
};
const code = `for (const file of await glob("src/**/*.js")) {
  await edit(file, "calcTotal", "totalPrice");
}
const { exitCode } = await bash("node test/checkout.test.js");
return exitCode === 0 ? "tests pass" : "tests fail";`;

// The project is inside the home folder, so that the screen names it ~/shop.
const home = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-picture-")));
const directory = join(home, "shop");
put(directory, files);
git(directory, "init", "-q", "-b", "main");
const terminal = await openTerminal({ version: 2, directory, home, ...size });
try {
  const answer = "Renamed calcTotal to totalPrice in two files. The tests pass.";
  await terminal.say("Rename calcTotal", script(code, { description: "Rename calcTotal and run the tests" }), answer);
  await terminal.waitFor((screen) => screen.includes(answer) && !screen.includes("interrupt"));
  await terminal.press("C-x", "v");
  await terminal.waitFor("[Return Value] tests pass");
  // Highlighting comes a moment after the text.
  await sleep(3_000);
  const screen = await terminal.screen("-e", "-N");
  if (screen.includes(tmpdir())) throw new Error(`The screen shows a path of this machine:\n${screen}`);
  const title = "OpenCode's terminal, showing a script, the diffs of the two files that it changed, and its command";
  writeFileSync(new URL("../docs/view.svg", import.meta.url), screenToSvg(screen, { ...size, title }));
} finally {
  await terminal.close();
  rmSync(home, { recursive: true, force: true });
}
