import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { open, uniqueSleep } from "../support/fixtures.js";
import { cli, needs, programs } from "../support/machine.js";
import { script } from "../support/model.js";
import { runOpenCode, serveOpenCode } from "../support/opencode.js";
import { folder, git, repository, text, tree } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const server = `
  import { createServer } from "node:http";
  import greeting from "greeting";
  const server = createServer((_, response) => response.end("hello from " + greeting.version));
  server.listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port + " is up"));`;
const turns = [
  `return (await scripts.install({ greeting: "^1" })).dependencies[0].version`,
  `await write((await scripts.project()).sourceRoot + "/server.mjs", ${JSON.stringify(server)}); return "written"`,
  `const { id, logTail } = await scripts.service.start("server.mjs", { ready: { log: "is up" } });
   state.server = { id, url: logTail.split(" ")[0], marks: new Set(["kept"]) }; return "started"`,
  `return (await fetch(state.server.url)).text()`,
  `return "running: " + (await scripts.service.stop(state.server.id)).running`,
];

test.for([1, 2])(
  "in OpenCode %i, turns install, write, start, fetch and stop, and a new process finds state",
  { timeout: 240_000 },
  async (version, context) => {
    needs(context, `opencode${version}`, "bwrap");
    const { npmrc } = await startRegistry([{ name: "greeting", version: "1.2.0" }]);
    const directory = repository({ "README.md": "x" });
    // The harness keeps OpenCode's own npm offline by a variable. A flag in this script lets ours reach the test's registry.
    const tools = folder();
    const npm = (await promisify(execFile)("which", ["npm"])).stdout.trim();
    writeFileSync(join(tools, "npm"), `#!/bin/sh\nexec '${npm}' "$@" --offline=false\n`, { mode: 0o755 });
    const env = { npm_config_userconfig: npmrc, PATH: `${tools}:${process.env.PATH}` };
    const host = await serveOpenCode({ version, directory, env });
    onTestFinished(() => host.close());
    const id = await host.newSession("Build a Server");
    const results = [];
    for (const code of turns) results.push(...(await host.turn(id, script(code))));
    expect(results.map((result) => result.replace("[Return Value]", "").trim().split("\n")[0])).toEqual([
      "1.2.0",
      "written",
      "started",
      "hello from 1.2.0",
      "running: false",
    ]);
    await host.close();

    const replies = [script(`return [...state.server.marks, await job.dir()].join(" ")`)];
    const resumed = await runOpenCode({ version, directory, home: host.home, args: ["--session", id], replies });
    expect(resumed.results.at(-1), resumed.stderr).toMatch(/kept \S+_build_a_server$/);
    expect(git(directory, "status", "--porcelain")).toBe("");
  },
);

test.for([1, 2])(
  "in OpenCode %i, a failed turn and a deleted session each stop the session's services",
  { timeout: 240_000 },
  async (version, context) => {
    needs(context, `opencode${version}`, "bwrap");
    const host = await serveOpenCode({ version, directory: repository() });
    onTestFinished(() => host.close());
    const sleep = uniqueSleep();
    const start = script(`await scripts.service.start({ command: "${sleep.command}" })`);
    const id = await host.newSession("services");
    for (const end of [() => host.turn(id, { httpStatus: 400 }), () => host.remove(id)]) {
      await host.turn(id, start);
      await vi.waitFor(() => expect(sleep.running()).toBe(1), 10_000);
      await end();
      await vi.waitFor(() => expect(sleep.running()).toBe(0), 10_000);
    }
  },
);

test("a change is tried in a sandbox, and only the file that is copied back changes in the project", async (context) => {
  needs(context, "bwrap");
  const root = repository({
    "package.json": JSON.stringify({ scripts: { test: "node test.cjs" } }),
    "sum.cjs": "module.exports = (a, b) => a - b;\n",
    "test.cjs": `require("fs").writeFileSync("report.txt", "ran"); require("assert").equal(require("./sum.cjs")(1, 2), 3);`,
  });
  const before = tree(root);
  const run = await open(root).run(`
    const box = await sandbox.create("trial");
    await sandbox.copy(".", { sandbox: "trial", path: "app" });
    const first = await box.bash("npm test", { cwd: "app" });
    await box.edit("app/sum.cjs", "a - b", "a + b");
    const second = await box.bash("npm test", { cwd: "app" });
    await sandbox.copy({ sandbox: "trial", path: "app/sum.cjs" }, "sum.cjs");
    return [first.ok, second.ok, await box.read("app/report.txt")];`);
  expect(run.result, run.output).toEqual([false, true, "ran"]);
  expect(run.changes.map(({ path }) => path)).toEqual(["sum.cjs"]);
  expect(text(root, "sum.cjs")).toContain("a + b");
  const after = Object.entries(tree(root)).filter(([name]) => !name.startsWith(".agents"));
  expect({ ...Object.fromEntries(after), "sum.cjs": "" }).toEqual({ ...before, "sum.cjs": "" });
  expect(git(root, "status", "--porcelain")).toBe(" M sum.cjs\n");
});

test("on Bun, packages, scripts, services and sandboxes work in one run", async (context) => {
  needs(context, "bun", "bwrap");
  await startRegistry([
    { name: "greeting", version: "1.2.0" },
    { name: "inner", version: "3.0.0" },
    {
      name: "outer",
      version: "1.0.0",
      dependencies: { inner: "3" },
      files: { "index.js": 'module.exports = require("inner")' },
    },
  ]);
  const code = `
    await scripts.install({ greeting: "1" });
    const first = (await import("greeting")).default.version;
    await scripts.install({ outer: "1" });
    const second = (await import("outer")).default.version;
    const { sourceRoot } = await scripts.project();
    await write(sourceRoot + "/server.mjs", ${JSON.stringify(server)});
    await write(sourceRoot + "/who.mjs", "console.log(typeof Bun)");
    const { id, logTail } = await scripts.service.start("server.mjs", { ready: { log: "is up" } });
    const page = await (await fetch(logTail.split(" ")[0])).text();
    const flood = await scripts.service.start({ command: "yes" }, { ready: { log: "y" } });
    await scripts.service.status(flood.id, { wait: 500 });
    const box = await sandbox.create("b");
    await box.bash("echo hi > a");
    const result = [first, second, (await scripts.run("who.mjs")).stdout, page, (await scripts.service.stop(id)).exitCode, await box.grep("hi")];
    await job.cleanup();
    await scripts.service.start({ command: "sleep 30" });
    return result;`;
  const args = [cli, "run", "--json", "--dir", folder(), "-e", code];
  const { stdout } = await promisify(execFile)(programs.bun, args).catch((error) => error);
  expect(JSON.parse(stdout).result, stdout).toEqual([
    ...["1.2.0", "3.0.0", "undefined\n", "hello from 1.2.0", 143],
    [{ file: "a", line: 1, content: "hi" }],
  ]);
});
