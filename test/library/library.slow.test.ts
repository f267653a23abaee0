import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CodeModeError, createCodeMode, createSdk } from "../../dist/index.js";
import { open, openSdk, uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, text } from "../support/project.js";

function warnings() {
  const spy = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([warning]) => warning);
}

test("tool.execute gives the output, for wrong arguments too, and the model cannot choose the session", async () => {
  const { tool, description } = open();
  expect(tool).toMatchObject({ name: "code_mode", description, inputSchema: { required: ["code"] } });
  const args = { code: "[sessionID, ...inputs]", inputs: ["a"], timeout: null, sessionID: "theirs" };
  expect(await tool.execute(args, { sessionID: "mine" })).toBe('[Return Value] ["mine","a"]');
  expect(await tool.execute(args)).toBe('[Return Value] ["default","a"]');
  for (const wrong of [null, "1", { code: 1 }]) expect(await tool.execute(wrong)).toContain("code must be a string");
  expect(await tool.execute({ code: "1" }, { signal: AbortSignal.abort() })).toContain("[Execution Aborted]");
});

test("onLog hears each line while the script is still running", async () => {
  const cancel = new AbortController();
  const heard = [];
  const onLog = (line) => heard.push(line) === 2 && cancel.abort();
  const code = 'console.log("a", 1); console.error({ b: 2 }); await new Promise(() => {})';
  const run = await open().run(code, { onLog, signal: cancel.signal });
  expect([run.status, heard, run.logs]).toEqual(["aborted", ["a 1", '{"b":2}'], heard]);
});

test("an onLog that throws or rejects is a note, and the script goes on", async () => {
  const { run } = open();
  const fail = () => {
    throw new Error("no room");
  };
  for (const onLog of [fail, async () => fail()]) {
    const { result, notes } = await run('console.log("a"); return 1', { onLog });
    expect([result, notes]).toEqual([1, expect.arrayContaining(["onLog failed: no room"])]);
  }
});

test("await using ends an instance and an SDK, with their processes", async () => {
  const sleep = uniqueSleep();
  const kept = createCodeMode({ directory: folder() });
  {
    await using _codeMode = kept;
    await using sdk = createSdk({ directory: folder() });
    await sdk.bash(`${sleep.command} &`);
    await expect.poll(sleep.running).toBe(1);
  }
  expect(sleep.running()).toBe(0);
  expect((await kept.run("1")).error.message).toContain("disposed");
});

test("createSdk and its calls throw CodeModeError", async () => {
  expect(() => createSdk({ directory: folder(), colour: 1 })).toThrow(CodeModeError);
  const error = await openSdk()
    .read("absent")
    .catch((error) => error);
  expect(error).toBeInstanceOf(CodeModeError);
  expect(error.code).toBe("ENOENT");
});

test("a denial in createSdk gives the rule that allows it, and a model is given none", async () => {
  const root = folder({ ".env": "A=1" });
  const other = join(folder({ a: "far" }), "a");
  for (const [path, content] of [
    [".env", "A=1"],
    [other, "far"],
  ]) {
    const { code, message } = await openSdk(root)
      .read(path)
      .catch((error) => error);
    const [, rule] = /is a default\. To allow this, add (.*) to the option permission, or .* option ask/.exec(message);
    expect([code, await openSdk(root, { permission: JSON.parse(rule) }).read(path)]).toEqual(["DENIED", content]);
  }
  await expect(openSdk(root, { permission: { edit: "deny" } }).write("a", "")).rejects.toThrow(
    '"deny" }. To allow this, add { "edit": { "a": "allow" } } to the option permission.',
  );
  expect((await open(root).run('await read(".env")')).output).not.toContain("option permission");
});

test("a program that the sandbox hides is explained, in the error or else in a warning", async (context) => {
  needs(context, "bwrap");
  const said = warnings();
  const tools = folder({ "cli.js": 'console.log("ran")' });
  const command = `node ${tools}/cli.js`;
  const advice = /cli\.js is outside the commands' sandbox.*sandbox\.allowRead.*mode: "off"/;
  const sdk = openSdk();
  expect((await sdk.bash(command)).ok).toBe(false);
  await expect(sdk.bash(command, { check: true })).rejects.toThrow(advice);
  await expect(sdk.bash("exit 3", { check: true })).rejects.toThrow(/code 3\.$/);
  expect(said()).toEqual([expect.stringMatching(advice)]);
  expect((await openSdk({}, { sandbox: { allowRead: [tools] } }).bash(command)).stdout).toBe("ran\n");
});

test("a write that is meant for another folder in /tmp says where it went", async (context) => {
  needs(context, "bwrap");
  const said = warnings();
  const other = mkdtempSync("/tmp/code-mode-other-");
  onTestFinished(() => rmSync(other, { recursive: true }));
  await openSdk().write(`${other}-absent/a`, "scratch");
  expect(said()).toEqual([]);
  await openSdk().write(`${other}/a`, "scratch");
  expect(said()).toEqual([expect.stringMatching(/scratch folder.*sandbox\.allowWrite/)]);
  const options = { sandbox: { allowWrite: [other] }, permission: { external_directory: "allow" } };
  await openSdk({}, options).write(`${other}/a`, "real");
  expect(text(other, "a")).toBe("real");
});
