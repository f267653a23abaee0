import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { descendants, processes, runCli, uniqueSleep } from "../support/fixtures.js";
import { cli, needs } from "../support/machine.js";
import { folder, text, tree } from "../support/project.js";
import { pixel } from "../support/tools.js";

const patiently = { timeout: 20_000 };

/** The official client. With `answer`, it is one that can ask its user. */
async function connectBy(mode, files = {}, options = {}, answer?) {
  const root = folder(files);
  const config = join(folder({ "config.json": JSON.stringify(options) }), "config.json");
  const client = new Client(
    { name: "test", version: "1" },
    { capabilities: answer ? { elicitation: {} } : {}, versionNegotiation: { mode } },
  );
  if (answer) client.setRequestHandler("elicitation/create", ({ params }) => answer(params));
  const args = [cli, "mcp", "--dir", root, "--config", config];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  onTestFinished(() => client.close());
  const call = (code, options?) => client.callTool({ name: "code_mode", arguments: { code } }, options);
  return { client, root, call };
}

describe.for([
  { era: "before 2026-07-28", mode: "legacy" },
  { era: "of 2026-07-28 alone", mode: { pin: "2026-07-28" }, tags: ["slow"] },
])("a client $era", ({ mode, tags = [] }) => {
  const connect = (...args) => connectBy(mode, ...args);

  test("the official client lists the one tool, and gets text, images, state and failures", { tags }, async () => {
    const { client, call } = await connect({ "dot.png": pixel });
    const { tools } = await client.listTools();
    expect(tools).toMatchObject([
      { name: "code_mode", inputSchema: { required: ["code"] }, _meta: { "anthropic/alwaysLoad": true } },
    ]);
    expect(client.getInstructions()).toContain("code_mode runs one TypeScript script");
    expect(await call(`state.n = 1; await image("dot.png"); console.log("hi")`)).toMatchObject({
      isError: false,
      content: [
        { type: "text", text: "hi" },
        { type: "image", mimeType: "image/png", data: pixel.toString("base64") },
      ],
    });
    expect(await call(`throw new Error("n is " + state.n)`)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("n is 1") }],
    });
    expect(await call(undefined)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("code must be") }],
    });
    await expect(client.callTool({ name: "other" })).rejects.toThrow('There is no tool "other"');
  });

  test("a long run reports progress, and a cancel ends its commands, and the next result says what it had changed", {
    tags: ["slow"],
  }, async () => {
    const { call } = await connect();
    const sleep = uniqueSleep();
    const cancel = new AbortController();
    const reports = [];
    const onprogress = ({ message }) => reports.push(message);
    const running = call(`await write("made.txt", "x"); await bash("${sleep.command}")`, {
      signal: cancel.signal,
      onprogress,
    });
    await expect
      .poll(() => [sleep.running(), reports.join()], patiently)
      .toEqual([1, expect.stringContaining(sleep.command)]);
    cancel.abort("the user cancelled");
    await expect(running).rejects.toThrow("the user cancelled");
    await expect.poll(sleep.running, patiently).toBe(0);
    expect((await call("return 1")).content[0].text).toMatch(
      /^\[Return Value\] 1\n\[Note\] The cancelled run \S+ had made these changes, which stay: A made\.txt \+1$/,
    );
    expect((await call("return 2")).content[0].text).toBe("[Return Value] 2");
  });

  test("an ask goes to the client's user with its diff, and is refused where there is none", {
    tags: ["slow"],
  }, async () => {
    const options = { permission: { edit: "ask" } };
    const answers = [{ action: "decline" }, { action: "accept", content: { answer: "always" } }];
    const questions = [];
    const { call, root } = await connect({}, options, ({ message }) => answers[questions.push(message) - 1]);
    expect(await call(`await write("a.txt", "one").catch(() => {})`)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("refused") }],
    });
    expect(tree(root)).toEqual({});
    await call(`await write("a.txt", "two")`);
    await call(`await write("b.txt", "three")`);
    expect([text(root, "a.txt"), text(root, "b.txt")]).toEqual(["two", "three"]);
    expect(questions).toEqual([
      expect.stringMatching(/^Let the script change 1 file\? a\.txt\n.*\+one/s),
      expect.stringContaining("+two"),
    ]);

    const alone = await connect({}, options);
    expect((await alone.call(`await write("a.txt", "")`)).content[0].text).toContain("nobody to ask");
  });

  test("leaving the sandbox is asked under default rules, and denied where there is nobody to ask", {
    tags: ["slow"],
  }, async (context) => {
    needs(context, "bwrap");
    const note = join(folder({ note: "from outside" }), "note");
    const command = `true && head ${note}`;
    const code = `return (await bash("${command}", { unconfined: true })).stdout`;
    const questions = [];
    const { call } = await connect(
      {},
      {},
      ({ message }) => questions.push(message) && { action: "accept", content: { answer: "once" } },
    );
    expect((await call(code)).content[0].text).toContain("from outside");
    expect(questions).toEqual([
      expect.stringMatching(`^Let the script run this command outside the sandbox\\? ${command}\n`),
    ]);
    const alone = await connect();
    expect((await alone.call(code)).content[0].text).toContain('"unconfined": { "true": "allow", "head /');
  });

  test("30 edits in turn and then a command give one question", { tags: ["slow"] }, async () => {
    const questions = [];
    const accept = ({ message }) => questions.push(message) && { action: "accept", content: { answer: "once" } };
    const files = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`f${n}`, "one\n"]));
    const { call } = await connect(files, { permission: { edit: "ask" } }, accept);
    const { content } = await call(
      `for (let n = 0; n < 30; n++) await edit("f" + n, "one", "two"); return (await bash("cat f* | uniq -c")).stdout`,
    );
    expect(content[0].text).toContain("30 two");
    expect(questions).toEqual([
      expect.stringMatching(/^Let the script change 30 files\? f0, .* and 22 more\n\n--- f0\n.*--- f29\n/s),
    ]);
  });

  test("without --dir the project is among the client's roots, and never the home folder", { tags }, async () => {
    const [home, first, second] = [folder(), folder(), folder({ "inner/a": "" })];
    let roots = [];
    const startIn = async (cwd) => {
      const client = new Client(
        { name: "test", version: "1" },
        { capabilities: { roots: {} }, versionNegotiation: { mode } },
      );
      client.setRequestHandler("roots/list", () => ({
        roots: roots.map((root) => ({ uri: pathToFileURL(root).href })),
      }));
      const server = { command: process.execPath, args: [cli, "mcp"], cwd, env: { HOME: home } };
      await client.connect(new StdioClientTransport(server));
      onTestFinished(() => client.close());
      return async () =>
        (await client.callTool({ name: "code_mode", arguments: { code: "return directory" } })).content[0].text;
    };
    const [fromHome, fromInner] = await Promise.all([startIn(home), startIn(join(second, "inner"))]);
    expect(await fromHome()).toMatch(/all of the home folder.*--dir/s);
    roots = [home];
    expect(await fromHome()).toMatch(/all of the home folder/);
    roots = [join(first, "gone"), first, second];
    expect([await fromHome(), await fromInner()]).toEqual([
      `[Return Value] ${first}`,
      `[Return Value] ${second}/inner`,
    ]);
  });

  test("a script that asks twice runs once", { tags: ["slow"] }, async () => {
    const questions = [];
    const accept = ({ message }) => questions.push(message) && { action: "accept", content: { answer: "once" } };
    const { call, root } = await connect({}, { permission: { edit: { "ask*": "ask" } } }, accept);
    await call(
      `for (const name of ["ask1", "ask2"]) { await write("log", name, { append: true }); await write(name, ""); await bash("true") }`,
    );
    expect([questions.length, text(root, "log"), text(root, "ask2")]).toEqual([2, "ask1ask2", ""]);
  });
});

test("when its input closes in the middle of a run, it exits and leaves nothing behind", async () => {
  const sleep = uniqueSleep();
  const root = folder();
  const server = execa(process.execPath, [cli, "mcp", "--dir", root], { reject: false, timeout: 40_000 });
  const clientInfo = { name: "test", version: "1" };
  const code = `await write("tmp.txt", tmp); await bash("${sleep.command}")`;
  for (const message of [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "code_mode", arguments: { code } } },
  ]) {
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }
  await expect.poll(sleep.running, patiently).toBe(1);
  const started = descendants(server.pid).map(({ pid }) => pid);
  server.stdin.end();
  expect(await server).toMatchObject({ exitCode: 0, stderr: "" });
  await expect.poll(() => processes().filter(({ pid }) => started.includes(pid)), patiently).toEqual([]);
  expect(existsSync(text(root, "tmp.txt"))).toBe(false);
});

test("a wrong option or folder stops it at the start", () => {
  const config = join(folder({ "config.json": '{ "timeuot": 1 }' }), "config.json");
  expect(runCli(["mcp", "--config", config])).toMatchObject({ status: 2, stderr: expect.stringContaining("timeuot") });
  expect(runCli(["mcp", "--dir", join(folder(), "gone")])).toMatchObject({ status: 2, stdout: "" });
});
