// A server that is missing, fails, hangs or oversteps. Ruby has no server of its own, so each test gives it a scripted one.
import { expect, onTestFinished, test, vi } from "vitest";
import { open, processes, serve, setEnv } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { folder, text, tree } from "../../../support/project.js";
import { fakeLsp, places, running, shop } from "./projects.js";

const files = { "a.rb": "def save\nend\n" };
const rename = 'code.rename("save", "store")';

test.for([
  ["exits", "COMMAND_FAILED", /fake ended with exit code 3\. It said: no licence file/],
  ["babbles", "COMMAND_FAILED", /fake wrote what is not the language server protocol/],
  ["crashes", "COMMAND_FAILED", /fake ended with exit code 2\. It said: panic/],
  ["refuses", "COMMAND_FAILED", /fake refused: the package has errors/],
  ["strays", "UNSUPPORTED", /outside\.rb, which is not the project's own code/],
  ["lints", "UNSUPPORTED", /fake cannot rename/],
])("a server that %s gets one clear message, and nothing changes", async ([behaviour, code, message]) => {
  const { run, root } = open(files, { lsp: fakeLsp(behaviour) });
  const before = tree(root);
  expect((await run(rename)).error).toMatchObject({ code, message: expect.stringMatching(message) });
  expect(tree(root)).toEqual(before);
});

test("a server that hangs is named before the run's time is up, and is ended the second time", async () => {
  const { run, root, value } = open(files, { lsp: fakeLsp("hangs") });
  await value('code.definition("save")');
  const errorOf = async () => (await run(rename, { timeout: 8000 })).error.message;
  expect(await errorOf()).toMatch(/fake did not answer within \d s\.$/);
  expect(await errorOf()).toContain("again, so it was ended");
  expect(running("fake-server")).toEqual([]);
  expect(text(root, "a.rb")).toBe(files["a.rb"]);
});

test("a missing server, an unknown name and a bad new one each say what to do", async () => {
  setEnv({ PATH: "/usr/bin:/bin" });
  const lsp = { absent: { command: ["no-such-server"], extensions: [".java"] } };
  const sources = { ...files, "a.py": "def load(): pass\n", "A.java": "class A {}", "a.ts": "function f() {}" };
  const { run, root } = open({ ...sources, "notes.txt": "" }, { lsp, sandbox: { network: false } });
  const before = tree(root);
  for (const [call, said] of [
    [rename, /no language server is set for \.rb files.*lsp option/s],
    ['code.references("load")', /Python needs the language server pyright, .*npm install -g pyright/s],
    ['code.rename("A", "B")', /absent, from the lsp option, needs the program no-such-server/],
    ['code.rename("nobody", "B")', /nothing named nobody is declared/],
    ['code.rename("f", "two words")', /"two words" is not a name/],
    ['code.move("notes.txt", "b.txt")', /holds no code.*fs\.move/s],
    ['code.move("a.ts", "a.py")', /must be free/],
    ['code.move("gone.ts", "b.ts")', /gone\.ts.*no such file/i],
    ['code.diagnostics("gone.ts")', /gone\.ts/],
  ])
    expect((await run(call)).output, call).toMatch(said);
  expect(tree(root)).toEqual(before);
});

test("a server that asks for its folders gets them", async () => {
  const { value, root } = open(files, { lsp: fakeLsp("asks") });
  const folders = JSON.parse(await value("(await code.diagnostics())[0].message"));
  expect(folders).toEqual([{ uri: `file://${root}`, name: root.split("/").at(-1) }]);
});

test("the option's environment and initialization reach the server, and a linter is passed over", async () => {
  const { fake } = fakeLsp("works");
  const lsp = { linter: fakeLsp("lints").fake, fake: { ...fake, env: { GREETING: "hi" }, initialization: { a: 1 } } };
  const { value, root } = open(files, { lsp });
  expect(await value("code.diagnostics()")).toEqual([
    { file: "a.rb", line: 1, column: 1, severity: "error", message: 'works hi {"a":1}' },
  ]);
  await value(rename);
  expect(text(root, "a.rb")).toBe("def store\nend\n");
});

test("a confined server reads the project, and can neither write to it nor connect", async (context) => {
  needs(context, "bwrap");
  const lsp = fakeLsp("probes", new URL(await serve((_, response) => response.end())).port);
  const reportOf = (mode) => open(files, { lsp, sandbox: { mode } }).value("(await code.diagnostics())[0].message");
  expect(await reportOf("off")).toBe("read ok, write ok, network ok");
  expect(await reportOf("required")).toBe("read ok, write EROFS, network ECONNREFUSED");
});

test("a server needs the bash permission for its command, and a rename the edit permission for every file", async () => {
  const call = 'code.rename("loadUser", "fetchUser", { file: "src/users/load.ts" })';
  const root = folder(shop);
  const before = tree(root);
  const denied = await open(root, { permission: { bash: { "*": "allow", "tsc *": "deny" } } }).run(call);
  expect(denied.error).toMatchObject({ code: "DENIED", message: expect.stringContaining("tsc") });
  expect(running("--lsp")).toEqual([]);
  const guarded = await open(root, { permission: { edit: { "*": "allow", "test/*": "deny" } } }).run(call);
  expect(guarded.error.code).toBe("DENIED");
  expect(tree(root, "src/")).toEqual(tree(folder(shop), "src/"));
  expect(tree(root)).toMatchObject(before);

  const asked = [];
  const ask = async ({ permission }) => asked.push(permission) > 0;
  await open(root, { permission: { bash: "ask", edit: "ask" }, ask }).value(call);
  expect(asked).toEqual(["bash", "edit"]);
  expect(text(root, "test/load.test.ts")).toContain("all.fetchUser()");
});

test("no answer holds anything of a file that may not be read, and no change is made by halves", async () => {
  const secret = 'import { base } from "./base.js";\nexport const hunter2: string = base;\n';
  const permission = { read: { "*": "allow", "src/secret.ts": "deny" } };
  const { run, root } = open({ ...shop, "src/secret.ts": secret }, { permission });
  const before = tree(root);
  const [uses, errors, renamed, moved] = [
    await run('code.references("base")'),
    await run("code.diagnostics()"),
    await run('code.rename("base", "root")'),
    await run('code.move("src/base.ts", "src/root.ts")'),
  ];
  expect(places(uses.result)).toEqual(["src/users/load.ts:1", "src/users/load.ts:2"]);
  expect(uses.notes.join()).toContain("read rules withhold");
  expect([errors.result, errors.notes.join()]).toEqual([[], expect.stringContaining("read rules")]);
  expect([renamed.error.code, moved.error.code]).toEqual(["DENIED", "DENIED"]);
  expect((await run('code.diagnostics("src/secret.ts")')).error.code).toBe("DENIED");
  for (const { output } of [uses, errors, renamed, moved]) expect(output).not.toContain("hunter2");
  expect(tree(root)).toEqual(before);
});

test.for(["required", "off"])("with the sandbox %s, a server lasts for its session", async (mode, context) => {
  if (mode === "required") needs(context, "bwrap");
  const { value, endSession, dispose } = open(files, { lsp: fakeLsp("works"), sandbox: { mode } });
  const pids = () => running("fake-server").map(({ pid }) => pid);
  await value("code.diagnostics()", { sessionID: "one" });
  const [first] = pids();
  await value("code.diagnostics()", { sessionID: "one" });
  expect(pids()).toEqual([first]);
  await value("code.diagnostics()", { sessionID: "two" });
  const [second] = pids().filter((pid) => pid !== first);
  await endSession("one");
  await expect.poll(pids).toEqual([second]);
  await dispose();
  await expect.poll(() => processes().filter(({ pid }) => pid === first || pid === second)).toEqual([]);
});

test("an idle server ends, and the next call starts another", async () => {
  const { value, root } = open(files, { lsp: fakeLsp("works") });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await value("code.diagnostics()");
  await vi.advanceTimersByTimeAsync(9 * 60_000);
  expect(running("fake-server")).toHaveLength(1);
  await vi.advanceTimersByTimeAsync(60_000);
  await expect.poll(() => running("fake-server")).toEqual([]);
  await value(rename);
  expect(text(root, "a.rb")).toContain("store");
});
