import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { withEnoughTime } from "../support/deadline.mjs";
import { open, openSdk, serve } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const imports =
  'import nodeFs from "node:fs"; import cp from "node:child_process"; import { promisify } from "node:util";';

/** Runs each snippet, and gives what it returned or threw. */
const attempts = (snippets) => `
  ${imports}
  const all = [];
  ${snippets.map((snippet) => `try { all.push(await (${snippet})) } catch (e) { all.push(e.code + " " + e.message) }`).join("\n")}
  return all;`;

/** Runs one snippet, and fails if it throws. */
const allowed = (snippet) => `${imports} return await (${snippet});`;

const deniedBy = (rule) => expect.stringMatching(new RegExp(`^DENIED .* is denied by the rule ${rule}`, "s"));

function asking(answer = () => true) {
  const asked = [];
  return { asked, ask: async (request) => asked.push(request) && answer(request) };
}

test("with edit denied, no file changes by any route", async (context) => {
  needs(context, "bwrap");
  const root = repository({
    a: "1",
    "node_modules/lib/index.js":
      'exports.put = (p) => require("fs").writeFileSync(p, "x"); exports.raw = (p) => require("fs").truncateSync(p)',
  });
  const before = tree(root);
  const gated = [
    'write("a", "x")',
    'edit("a", "1", "x")',
    'fs.remove("a")',
    'fs.move("a", tmp + "/a")',
    'fs.copy("a", "b")',
    'fs.mkdir("d")',
    'nodeFs.writeFileSync("a", "x")',
    'nodeFs.promises.appendFile("a", "x")',
    'promisify(nodeFs.unlink)("a")',
    'nodeFs.chmodSync("a", 0o600)',
    'nodeFs.mkdtempSync("t")',
    'require("lib").put("a")',
  ];
  // No rule allows these: a script's own view of the project is always read-only.
  const unrecordable = ['nodeFs.openSync("a", "w")', 'nodeFs.symlinkSync("a", "l")', 'require("lib").raw("a")'];
  const backed = [...unrecordable, 'bash("echo x > a", { check: true })', 'cp.execSync("rm a")'];
  const { result, notes } = await open(root, { permission: { edit: "deny" }, sandbox: { allowWrite: [root] } }).run(
    attempts([...gated, ...backed]),
  );
  for (const [index, outcome] of result.entries())
    expect(outcome).toMatch(index < gated.length ? /^DENIED .*"edit"/ : /read-only file system/i);
  expect(result).toHaveLength(gated.length + backed.length);
  expect(notes.join()).toContain("deny edit");
  expect(tree(root)).toEqual(before);

  const free = open(root);
  for (const snippet of [...gated, ...backed]) {
    rmSync(join(root, "a"), { force: true });
    put(root, { a: "1" });
    const untouched = tree(root);
    const { status, output } = await free.run(allowed(snippet));
    if (unrecordable.includes(snippet)) {
      expect(output, snippet).toContain("EROFS");
      continue;
    }
    expect(status, output).toBe("ok");
    expect(tree(root), snippet).not.toEqual(untouched);
  }
});

test("a denied command does not run, however it is spelled or nested", async () => {
  const commands = [
    "touch x",
    "true && touch x",
    "true | touch x",
    "echo $(touch x)",
    "echo `touch x`",
    "cat <(touch x)",
    "(touch x)",
    "if true; then touch x; fi",
    "f() { touch x; }; f",
    "A=1 touch x",
    "'touch'  x",
    "/usr/bin/touch x",
    "env A=1 touch x",
    "bash -c 'touch x'",
    "echo x | xargs touch",
    "cat <<E\n$(touch x)\nE",
    "echo ${a:-$(touch x)}",
    'touch x\necho "',
  ];
  const snippets = [
    ...commands.map((command) => `bash(${JSON.stringify(command)})`),
    'cp.execSync("touch x")',
    'cp.spawnSync("touch", ["x"])',
    'promisify(cp.execFile)("touch", ["x"])',
    'promisify(cp.exec)("touch x")',
    'git.commit("m")',
  ];
  const { run, root } = open(repository(), { permission: { bash: { "touch *": "deny", "git commit *": "deny" } } });
  const { result, commands: ran } = await run(attempts(snippets));
  for (const [index, outcome] of result.entries()) expect(outcome, snippets[index]).toMatch(/^DENIED .*\*": "deny"/s);
  expect([result.length, ran, tree(root)]).toEqual([snippets.length, [], {}]);

  const touches = snippets.slice(0, -1).map((snippet) => `made(() => ${snippet})`);
  const free = await open(root).value(`
    async function made(touch) {
      await touch();
      if (!(await exists("x"))) return "not made";
      await fs.remove("x");
      return "made";
    }
    ${attempts([...touches, `write("new", "").then(() => git.add("new")).then(() => ${snippets.at(-1)}).then(() => "made")`])}`);
  expect(free).toEqual(snippets.map(() => "made"));
  expect(git(root, "log", "-1", "--format=%s")).toBe("m\n");
});

test("a command is split as OpenCode splits it", async () => {
  const { asked, ask } = asking(() => false);
  const { bash } = openSdk({}, { ask, permission: { bash: "ask" } });
  await expect(bash("cd . && FOO=1 git status -s | head -1; echo $(ls -a) > out.txt; npm run build x")).rejects.toThrow(
    "refused",
  );
  const [{ patterns, always }] = asked;
  expect(patterns).toEqual(["FOO=1 git status -s", "head -1", "echo $(ls -a) > out.txt", "ls -a", "npm run build x"]);
  expect(always).toEqual(["git status *", "head *", "echo *", "ls *", "npm run build *"]);
});

test("a narrow allow rule covers neither a command that cannot be parsed nor a changed environment", async () => {
  const { value } = open({}, { permission: { bash: { "*": "deny", code_mode: "allow", "echo *": "allow" } } });
  const snippets = [
    'bash("echo a")',
    `bash('echo "a')`,
    'bash("echo a", { env: { BASH_ENV: "x" } })',
    'bash("echo a; > out")',
  ];
  const echoed = expect.objectContaining({ stdout: "a\n", exitCode: 0 });
  const denied = deniedBy('"bash": { "\\*": "deny" }');
  expect(await value(attempts(snippets))).toEqual([echoed, denied, denied, denied]);
  expect(await open().value(attempts(snippets))).toEqual([
    echoed,
    expect.objectContaining({ exitCode: 2 }),
    echoed,
    echoed,
  ]);
});

test("with its read and the shell denied, a file's content reaches a script by no route", async (context) => {
  needs(context, "bwrap");
  const root = repository({
    "secret.json": '"hunter2"',
    "open.txt": "hunter1",
    "uses.ts": 'export { default } from "./secret.json"',
    "node_modules/lib/index.js": 'module.exports = (p) => require("fs").readFileSync(p, "utf8")',
  });
  put(root, { "secret.json": '"hunter2" ' });
  symlinkSync("secret.json", join(root, "alias"));
  symlinkSync("../secret.json", join(root, "node_modules/alias.js"));
  const byRule = deniedBy('"read": { "secret\\*": "deny" }');
  const hidden = expect.stringMatching(
    /^ENOENT .*no such file or directory, open '(secret\.json|node_modules\/alias\.js)'/,
  );
  const secret = expect.toSatisfy((outcome) => JSON.stringify(outcome).includes("hunter2"), "the secret");
  const notFetched = expect.stringMatching(/^INVALID_ARGUMENT .*only http and https/);
  /** Each snippet, what it gives under the rule, and what it gives without the rule if that is not the secret. */
  const routes = [
    ...["secret.json", "./x/../secret.json", "alias", join(root, "secret.json")].map((path) => [
      `read("${path}")`,
      byRule,
    ]),
    ['fs.readBytes("secret.json").then(Buffer.from).then(String)', byRule],
    ['fs.lines("secret.json").next()', byRule],
    ['edit("secret.json", "hunter", "hunter")', byRule, { filePath: "secret.json", occurrences: 1 }],
    ['edit("secret.json", "hunter3", "")', byRule],
    ['grep("hunter")', [{ file: "open.txt", line: 1, content: "hunter1" }]],
    ['grep("hunter", { path: "secret.json" })', byRule],
    ['grep("hunter", { glob: "./secret.json", gitignore: false })', byRule],
    ['grep("hunter", { path: "alias" })', byRule],
    ['fs.copy("secret.json", "c").then(() => read("c"))', byRule],
    [
      'fs.copy(".", tmp + "/c").then(() => read(tmp + "/c/secret.json"))',
      expect.stringMatching(/^DENIED .*git's objects hold files/),
    ],
    ['nodeFs.readFileSync("secret.json", "utf8")', byRule],
    ['nodeFs.createReadStream("secret.json", "utf8").toArray()', byRule],
    ['nodeFs.readFileSync(nodeFs.openSync("secret.json", 0), "utf8")', byRule],
    ['nodeFs.readFileSync(nodeFs.openSync("secret.json", 2), "utf8")', hidden, expect.stringMatching(/^EROFS /)],
    ['nodeFs.readFileSync("node_modules/alias.js", "utf8")', hidden],
    ['nodeFs.openAsBlob("secret.json").then((b) => b.text())', "ERR_INVALID_ARG_VALUE Unable to open file as blob"],
    ['import("./secret.json").then((m) => m.default)', byRule],
    ['import("./uses.ts").then((m) => m.default)', byRule],
    ['require("./secret.json")', byRule],
    ['require("lib")("secret.json")', byRule],
    [`fetch("file://${root}/secret.json").then((r) => r.text())`, notFetched, notFetched],
    ["git.diff()", ""],
    ['git.diff("secret.json")', ""],
    ['git.show("HEAD")', expect.stringContaining("+hunter1")],
    ['git.show("HEAD", "secret.json")', byRule],
    ['git.show("HEAD:secret.json")', byRule],
    ['git.diff("HEAD:open.txt..HEAD:secret.json")', expect.stringMatching(/^DENIED .*is not a commit/)],
    ['bash("cat secret.json")', deniedBy('"bash"')],
    [
      'glob(".git/objects/*/*").then((all) => Promise.all(all.map(async (f) => String(require("zlib").inflateSync(await fs.readBytes(f))))))',
      [],
    ],
    // This one comes last, because it takes the file away where it is allowed.
    ['fs.move("secret.json", "m").then(() => read("m"))', byRule],
  ];
  const code = attempts(routes.map(([snippet]) => snippet));
  const permission = {
    read: { "secret*": "deny" },
    bash: { "*": "deny", "git diff *": "allow", "git show *": "allow" },
  };
  const { result, notes } = await open(root, { permission }).run(code);
  const free = await open(root, { permission: { read: "allow" } }).value(code);
  for (const [index, [snippet, withRule, withoutRule = secret]] of routes.entries()) {
    expect.soft(result[index], snippet).toEqual(withRule);
    expect.soft(free[index], `${snippet} without the rule`).toEqual(withoutRule);
  }
  expect(JSON.stringify(result)).not.toContain("hunter2");
  expect(notes.join()).toContain("secret.json");
});

test("an uncaught denial names the rule and gives the status denied; a caught one lets the script go on", async () => {
  const { run } = open({ ".env": "A=1", ".env.example": "A=" }, { permission: { edit: { "*.lock": "deny" } } });
  const denied = await run('await write("a/../b.lock", "")');
  expect(denied).toMatchObject({
    status: "denied",
    error: { code: "DENIED", message: expect.stringContaining('"*.lock": "deny"') },
  });
  expect(
    (
      await run(
        '[await read(".env").catch((e) => e.code), await read(".env.example"), (await grep("A=")).map((m) => m.file)]',
      )
    ).result,
  ).toEqual(["DENIED", "A=", [".env.example"]]);
});

test("removing or moving a folder needs every file in it", async () => {
  const { fs, directory } = openSdk({ "d/a": "", "d/b.lock": "" }, { permission: { edit: { "*.lock": "deny" } } });
  const before = tree(directory);
  const changes = [(fs) => fs.remove("d"), (fs) => fs.move("d", "e"), (fs) => fs.copy("d", "e")];
  for (const change of changes) {
    await expect(change(fs)).rejects.toMatchObject({ code: "DENIED", message: expect.stringContaining("b.lock") });
    const free = openSdk({ "d/a": "", "d/b.txt": "" }, { permission: { edit: { "*.lock": "deny" } } });
    const untouched = tree(free.directory);
    await change(free.fs);
    expect(tree(free.directory)).not.toEqual(untouched);
  }
  expect(tree(directory)).toEqual(before);
});

describe("asking", () => {
  test("uses the names, patterns and metadata of OpenCode's own tools", async () => {
    const { asked, ask } = asking();
    const outside = folder({ o: "out" });
    const url = await serve((_, response) => response.end("hi"));
    const { value, root } = open({ "d/a": "1\n" }, { ask, permission: { "*": "ask", bash: { code_mode: "allow" } } });
    await value(
      `await edit("./d/a", "1", "2"); await glob("d/*"); await grep("2"); await bash("git --version | cat"); await fetch("${url}"); await read("${outside}/o")`,
    );
    const of = (name) => asked.find(({ permission }) => permission === name);
    expect(of("read")).toMatchObject({ sessionID: "default", patterns: ["d/a"], always: ["*"] });
    expect(of("edit")).toMatchObject({
      patterns: ["d/a"],
      always: ["*"],
      metadata: { filepath: join(root, "d/a"), diff: expect.stringContaining("-1\n+2\n") },
    });
    expect(of("glob")).toMatchObject({ patterns: ["d/*"], metadata: { pattern: "d/*" } });
    expect(of("grep")).toMatchObject({ patterns: ["2"] });
    expect(of("bash")).toMatchObject({
      patterns: ["git --version", "cat"],
      metadata: { command: "git --version | cat" },
    });
    expect(of("webfetch")).toMatchObject({ patterns: [`${url}/`], metadata: { url: `${url}/` } });
    expect(of("external_directory")).toMatchObject({
      patterns: [`${outside}/*`],
      always: [`${outside}/*`],
      metadata: { filepath: `${outside}/o`, parentDir: outside },
    });
  });

  test("makes one prompt of asks that arrive together", async () => {
    const { asked, ask } = asking();
    await open({}, { ask, permission: { edit: "ask" } }).value(
      "await Promise.all(Array.from({ length: 30 }, (_, n) => write(`f${n}`, `text ${n}`)))",
    );
    expect(asked).toHaveLength(1);
    expect(asked[0].patterns).toHaveLength(30);
    expect(asked[0].metadata.diff).toContain("+text 29");
  });

  test('remembers "always" for the session, and for no other', async () => {
    const { asked, ask } = asking(() => "always");
    const { value, run } = open({}, { ask, permission: { edit: { "*": "ask", no: "deny" } } });
    await value('await write("a", ""); await bash("true"); await write("b", "")');
    await value('await write("c", "")');
    await value('await write("d", "")', { sessionID: "other" });
    expect(asked.map(({ patterns }) => patterns)).toEqual([["a"], ["d"]]);
    expect((await run('await write("no", "")')).status).toBe("denied");
  });

  test("stops the clock", async () => {
    const answerLate = (timeout) =>
      open({}, { ask: () => delay(timeout + 200, true), permission: { edit: "ask" } }).run(
        'await write("a", "1"); await bash("true"); return read("a")',
        { timeout },
      );
    const run = await withEnoughTime(500, answerLate, ({ status }) => status !== "timeout");
    expect(run).toMatchObject({ status: "ok", result: "1" });
  });

  test("and being refused ends the run, even if the script catches it", async () => {
    const { run, root } = open({}, { ask: async () => false, permission: { edit: { a: "ask" } } });
    expect(await run('try { await write("a", "") } catch {} await write("b", "")')).toMatchObject({
      status: "denied",
      error: { code: "DENIED" },
    });
    expect(tree(root)).toEqual({});
  });

  test("can be aborted, and a late yes changes nothing", async () => {
    const controller = new AbortController();
    const answers = [];
    const ask = () => new Promise((answer) => answers.push(answer));
    const { run, value, root } = open({}, { ask, permission: { edit: { a: "ask" } } });
    const running = run('await write("a", "")', { signal: controller.signal });
    await expect.poll(() => answers).toHaveLength(1);
    controller.abort();
    expect((await running).status).toBe("aborted");
    answers[0](true);
    // A write that the yes had let through would land before this one.
    await value('await write("later", "")');
    expect(Object.keys(tree(root))).toEqual(["later"]);
  });
});

describe("outside the project", () => {
  test("is judged after links are resolved", async () => {
    const outside = folder({ o: "out" });
    const { value, root } = open({}, { sandbox: { allowRead: [outside] } });
    symlinkSync(outside, join(root, "link"));
    symlinkSync(join(outside, "new"), join(root, "dangling"));
    const snippets = [
      'read("link/o")',
      'write("link/n", "")',
      'write("dangling", "")',
      'grep("out", { path: "link" })',
      'fs.list("link")',
      'bash("true", { cwd: "link", check: true })',
    ];
    expect(await value(attempts(snippets))).toEqual(
      snippets.map(() => expect.stringMatching(/^DENIED .*external_directory/)),
    );
    expect(readdirSync(outside)).toEqual(["o"]);

    const free = open(root, { permission: { external_directory: "allow" }, sandbox: { allowWrite: [outside] } });
    for (const snippet of snippets) await free.value(allowed(snippet));
    expect(readdirSync(outside)).toEqual(["n", "new", "o"]);
  });

  test("is reached once it is allowed, except for the host's own records", async () => {
    const outside = folder({ o: "out" });
    const records = join(process.env.HOME, ".local/state/opencode-code-mode");
    const { value } = open(
      {},
      { permission: { external_directory: "allow" }, sandbox: { allowWrite: [outside, process.env.HOME] } },
    );
    await value(`state.kept = "only in state"; await edit("${outside}/o", "out", "in")`);
    const result = await value(
      attempts([
        `grep("in", { path: "${outside}" })`,
        `fs.list("${records}")`,
        `write("${records}/x", "")`,
        `fs.remove("${records}/..")`,
        `grep("only in state", { path: "${process.env.HOME}" })`,
      ]),
    );
    expect(result).toEqual([
      [{ file: `${outside}/o`, line: 1, content: "in" }],
      ...Array(3).fill(expect.stringMatching(/^DENIED .*records/)),
      [],
    ]);
  });

  test("stays safe from a command that swaps a folder for a link while the host writes", {
    tags: ["slow"],
  }, async (context) => {
    needs(context, "bwrap");
    const outside = folder();
    const { value } = open({}, { sandbox: { allowRead: [outside] } });
    await value(`
      await bash('mkdir real; ln -s ${outside} link; (timeout 50 node -e "for (const f = require(\\'fs\\');;) for (const n of [\\'real\\', \\'link\\']) try { f.renameSync(n, \\'d\\'); f.renameSync(\\'d\\', n) } catch { f.rmSync(\\'d\\', { recursive: true, force: true }) }" &)');
      // The contest starts once a write has met the folder and another the link.
      const seen = new Set();
      const attempt = () => { try { require("fs").writeFileSync("d/x", String(Math.random())); seen.add("written") } catch (e) { seen.add(e.code) } };
      while (!seen.has("written") || !seen.has("DENIED")) attempt();
      for (const end = Date.now() + 2000; Date.now() < end; ) attempt();`);
    expect(readdirSync(outside)).toEqual([]);
  });
});

describe("fetch", () => {
  test("sends and receives as the standard one does", async () => {
    const url = await serve(async (request, response) => {
      if (request.url === "/old") return response.writeHead(307, { location: "/new" }).end();
      response
        .writeHead(201, { "x-seen": `${request.method} ${request.headers["x-a"]}` })
        .end(Buffer.concat(await request.toArray()));
    });
    const code = `const r = await fetch("${url}/old", { method: "POST", headers: { "x-a": "1" }, body: '{"b":2}' }); return [r.status, r.url, r.headers.get("x-seen"), await r.json()]`;
    expect(await open().value(code)).toEqual([201, `${url}/new`, "POST 1", { b: 2 }]);
  });

  test("is judged at each redirect, obeys sandbox.network, and can be given up on", async () => {
    const seen = [];
    const url = await serve(
      (request, response) =>
        seen.push(request.url) && request.url === "/a" && response.writeHead(302, { location: "/denied" }).end(),
    );
    const { run, value } = open({}, { permission: { webfetch: { "*/denied": "deny" } } });
    expect((await run(`fetch("${url}/a")`)).status).toBe("denied");
    expect((await open({}, { sandbox: { network: false } }).run(`fetch("${url}/a")`)).error.message).toContain(
      "sandbox.network",
    );
    expect(seen).toEqual(["/a"]);
    expect(await value(`fetch("${url}/slow", { signal: AbortSignal.timeout(100) }).catch((e) => e.name)`)).toBe(
      "TimeoutError",
    );
  });
});

test("undo passes the gate", async () => {
  const root = folder({ a: "1" });
  const { runId } = await open(root).run('await write("a", "2"); await write("b", "")');
  expect((await open(root, { permission: { edit: { a: "deny" } } }).run(`fs.undo("${runId}")`)).status).toBe("denied");
  expect([text(root, "a"), existsSync(join(root, "b"))]).toEqual(["2", true]);
  await open(root).value(`fs.undo("${runId}")`);
  expect([text(root, "a"), existsSync(join(root, "b"))]).toEqual(["1", false]);
});
