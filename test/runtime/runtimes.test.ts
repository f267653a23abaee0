// A script gives the same result on Node, on Bun, and on the Bun inside each OpenCode.
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { needs, programs, runtimes } from "../support/machine.js";
import { folder } from "../support/project.js";

const program = fileURLToPath(new URL("runtimes.program.mjs", import.meta.url));
const openCodes = ["opencode1", "opencode2"].map((runtime) => ({ runtime, tags: ["slow"] }));

const expected = {
  'await write("a.txt", "one"); await edit("a.txt", "one", "two"); read("a.txt")': "two",
  'crypto.createHash("md5").update("").digest("hex").slice(0, 4)': "d41d",
  'await edit("b.txt", "b", "bb", { allowMultiple: true }); typeof sdk["cry" + "pto"].webcrypto.subtle.digest':
    "function",
  '(await import("node:crypto")).webcrypto === crypto': false,
  'try { require("node:fs").readFileSync("secret.txt") } catch (error) { return error.message.includes("rule") }': true,
  'try { await (await import("node:fs/promises")).readFile("secret.txt") } catch (error) { return error.message.includes("rule") }': true,
  "os.tmpdir() === tmp && __filename === path.join(directory, 'script.ts')": true,
  '(await bash("echo hi")).stdout + (await glob("b.*")) + (await grep(/^b/)).length': "hi\nb.txt1",
  "Object.keys(sdk).filter((name) => sdk[name] === undefined)": [],
  'await new Promise((done) => process.stdout.write("6869", "hex", done)); import.meta.url.endsWith("/script.ts")': true,
  'console.group("g"); console.assert(true); console.count(); typeof console.time': "function",
};

// Bun starts commands by a call of its own.
const ofCommands = {
  '(await bash("seq 200000")).stdout.split("\\n").slice(-2, -1)': ["200000"],
  'const { stdout, stderr, exitCode } = await bash("cat; echo no >&2; exit 3", { input: "é" }); [stdout, stderr, exitCode]':
    ["é", "no\n", 3],
  '(await bash("kill -KILL $$")).exitCode': 137,
  '(await bash("sleep 20 & echo left")).stdout': "left\n",
  'const { stdout, timedOut } = await bash("echo so far; sleep 20", { timeout: 1000 }); [stdout, timedOut]': [
    "so far\n",
    true,
  ],
  'await bash("true", { cwd: "absent" }).catch(({ code }) => code)': "ENOENT",
};

async function expectOn(runtime, results) {
  const root = folder({ "b.txt": "b", "secret.txt": "hidden" });
  const args = [program, root, JSON.stringify(Object.keys(results))];
  const env = { BUN_BE_BUN: "1" };
  const { stdout } = await execa(programs[runtime] ?? process.execPath, args, { env });
  expect(JSON.parse(stdout)).toEqual(results);
}

for (const { runtime, tags } of [...runtimes, ...openCodes]) {
  test(`on ${runtime}, scripts reach the SDK and Node's modules`, { tags }, async (context) => {
    if (runtime !== "node") needs(context, runtime);
    await expectOn(runtime, expected);
  });

  test(`on ${runtime}, commands give their output and their ends`, { tags: ["slow"] }, async (context) => {
    if (runtime !== "node") needs(context, runtime);
    await expectOn(runtime, ofCommands);
  });
}
