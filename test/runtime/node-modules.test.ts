// Node's own modules in a script must act as they do in Node, through the gate and the journal.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { cli, needs, programs, runtimes } from "../support/machine.js";
import { folder, tree } from "../support/project.js";

const program = `
import fs from "node:fs";
import fsp from "node:fs/promises";
import cp from "node:child_process";
import { promisify } from "node:util";
const seen = [];
const see = async (work) => { try { seen.push(await work()) } catch (e) { seen.push([e.code, e.errno, e.syscall, e.path, e.status, String(e.stdout)]) } };
const forms = { sync: (name) => fs[name + "Sync"], promise: (name) => fsp[name], callback: (name) => promisify(fs[name]) };
for (const [d, form] of Object.entries(forms)) {
  for (const [name, ...args] of [
    ["mkdir", d], ["mkdir", d], ["mkdir", d + "/x/y"], ["writeFile", d + "/a", "é"], ["writeFile", d + "/a", "", { flag: "wx" }], ["writeFile", d + "/no/a", ""],
    ["writeFile", d + "/hex", "00ff", { encoding: "hex", mode: 0o600 }], ["appendFile", d + "/a", Uint8Array.of(33)], ["readFile", d + "/a", "utf8"], ["readFile", d + "/hex"], ["readFile", d + "/none"],
    ["copyFile", d + "/a", d + "/b"], ["copyFile", d + "/a", d + "/b", fs.constants.COPYFILE_EXCL], ["rename", d + "/b", d + "/c"], ["rename", d + "/b", d + "/c"], ["chmod", d + "/c", "755"],
    ["cp", "tree", d + "/t", { recursive: true }], ["cp", "tree", d + "/u", { recursive: true, filter: (p) => !p.endsWith("two") }], ["readdir", d + "/t"], ["rmdir", d + "/t"], ["rm", d + "/t", { recursive: true }],
    ["rm", d + "/t", { force: true }], ["unlink", d + "/a"], ["unlink", d + "/a"], ["stat", d + "/a"], ["access", d + "/c"],
  ]) await see(() => form(name)(...args));
  await see(async () => { const made = await form("mkdtemp")(d + "/tmp-"); fs.rmdirSync(made); return made.length });
}
await see(() => [fs.existsSync("tree/one"), fs.existsSync("none/x"), fs.statSync("tree").isDirectory(), fs.readdirSync("tree", { withFileTypes: true }).map((e) => e.isFile())]);
await see(async () => (await fs.createReadStream("tree/one", "utf8").toArray()).join(""));
await see(() => cp.execSync("cat; echo $A", { input: "in", encoding: "utf8", env: { ...process.env, A: "1" } }));
await see(() => cp.execSync("echo out; exit 3"));
await see(() => String(cp.execFileSync("ls", ["one"], { cwd: "tree" })));
await see(() => { const { status, stdout, stderr } = cp.spawnSync("sh", ["-c", "echo $0; echo e >&2; exit 2", "a b"], { encoding: "utf8" }); return [status, stdout, stderr] });
await see(() => cp.spawnSync("no-such-program").error.code);
await see(() => promisify(cp.exec)("echo a"));
await see(() => promisify(cp.execFile)("sh", ["-c", "echo b; exit 4"]));
await see(() => new Promise((done) => cp.exec("echo c", (...args) => done(args))));
console.log(JSON.stringify(seen));`;

const files = { "main.mjs": program, "tree/one": "1", "tree/sub/two": "2" };
const commands = Object.fromEntries(
  ["cat", "echo", "exit", "ls", "sh", "no-such-program", "A=1"].map((name) => [`${name} *`, "allow"]),
);
const restricted = { read: { "secret*": "deny" }, bash: { "*": "deny", code_mode: "allow", ...commands } };

describe.for(runtimes)("on $runtime", ({ runtime, tags }) => {
  test.for([{}, restricted])(
    "node:fs and node:child_process give Node's own results and errors under %j",
    { tags },
    (permission, context) => {
      if (runtime === "bun") needs(context, "bun");
      const [plain, root] = [folder(files), folder(files)];
      const before = tree(root);
      const expected = JSON.parse(execFileSync(process.execPath, ["main.mjs"], { cwd: plain, encoding: "utf8" }));
      const config = `${folder({ "config.json": JSON.stringify({ permission }) })}/config.json`;
      const run = JSON.parse(
        execFileSync(programs[runtime] ?? process.execPath, [cli, "run", "main.mjs", "--json", "--config", config], {
          cwd: root,
        }),
      );
      expect(JSON.parse(run.logs[0])).toEqual(expected);
      expect(tree(root)).toEqual(tree(plain));
      runCli(["undo"], { cwd: root });
      expect(tree(root)).toEqual(before);
    },
  );
});
