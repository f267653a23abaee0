// What an MCP server says reaches the script whole, in whichever revision it is said.
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { open, openSdk, serve } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { modernServer } from "../support/mcp-modern-server.mjs";
import { folder } from "../support/project.js";
import { pixel, referenceServer, testServer } from "../support/tools.js";

const slow = { tags: ["slow"] };
const says = (text) => ({ type: "text", text });

async function modernRemote() {
  const handler = createMcpHandler(modernServer, { legacy: "reject" });
  const url = await serve(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const reply = await handler.fetch(new Request(url, { method, headers, body }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  return { type: "remote", url };
}
const modernLocal = () => ({
  type: "local",
  command: [process.execPath, join(packageRoot, "test/support/mcp-modern-server.mjs")],
});

test.for([modernLocal, modernRemote])("a server that speaks only 2026-07-28 works: %o", slow, async (server) => {
  const directory = folder();
  const { tools } = openSdk(directory, { mcp: { s: await server() } });
  expect(await tools.s.count()).toBe(3);
  const explained = await tools.s.explained();
  expect([explained, explained.$content]).toEqual([{ value: 3 }, [says("an estimate")]]);
  expect(await tools.s.roots()).toBe(pathToFileURL(directory).href);
  await expect(tools.s.confirm()).rejects.toMatchObject({
    code: "ETOOL",
    hint: expect.stringContaining("wants an answer"),
  });
});

test("the reference server gets the project as its root, unless its command names a folder", slow, async () => {
  const [directory, elsewhere] = [folder({ "a.txt": "own" }), folder({ "b.txt": "other" })];
  const kept = referenceServer(elsewhere);
  const { tools } = openSdk(directory, { mcp: { kept, bare: { ...kept, command: kept.command.slice(0, -1) } } });
  const [own, other] = [{ path: join(directory, "a.txt") }, { path: join(elsewhere, "b.txt") }];
  expect(await tools.bare.read_text_file(own)).toEqual({ content: "own" });
  await expect(tools.bare.read_text_file(other)).rejects.toThrow("Access denied");
  expect(await tools.kept.read_text_file(other)).toEqual({ content: "other" });
  await expect(tools.kept.read_text_file(own)).rejects.toThrow("Access denied");
});

test("a server's timeout is how long it may take to start", slow, async () => {
  const mute = { type: "local", command: [process.execPath, "-e", "process.stdin.resume()"], timeout: 50 };
  const { tools } = openSdk({}, { mcp: { mute, patient: { ...testServer(), timeout: 2 ** 40 } } });
  await expect(tools.mute.any()).rejects.toThrow('did not answer within 50 ms (its setting "timeout")');
  expect(await tools.patient["say-hello"]()).toBe("hello");
});

test("a format is left to the server, and the rest of a schema is checked", async () => {
  const { tools } = openSdk({}, { mcp: { s: testServer() } });
  expect(await tools.s.visit({ uri: "../a.md" })).toEqual({ uri: "../a.md" });
  expect(await tools.s.visit({ format: "2026-01-02" })).toEqual({ format: "2026-01-02" });
  await expect(tools.s.visit({ uri: 1 })).rejects.toThrow("input/uri must be string");
});

test("what comes beside structured content is in $content and is printed, unless it repeats it", slow, async () => {
  const { run, value } = open({}, { mcp: { s: testServer() } });
  const reply = (result) => `await tools.s.reply({ json: ${JSON.stringify(JSON.stringify(result))} })`;
  const picture = { type: "image", mimeType: "image/png", data: pixel.toString("base64") };
  const mixed = reply({ structuredContent: { rows: 2 }, content: [says('{"rows": 2}'), says("cut short"), picture] });
  const { logs, images, output } = await run(`const r = ${mixed};
    console.log(JSON.stringify(r), r.$content.length); await image(r.$content[1].data); return { nested: [r] }`);
  expect([logs, images.length]).toEqual([['{"rows":2} 2'], 1]);
  expect(output).toMatch(new RegExp(`rows: 2.*cut short.*${pixel.length} bytes.*image/png`));

  for (const [structuredContent, ...texts] of [
    [{ a: 1 }, '{\n "a": 1\n}'],
    [{ result: "hi" }, "hi"],
    [{ result: [1, 2] }, "1", "2"],
  ]) {
    const { output } = await run(`return ${reply({ structuredContent, content: texts.map(says) })}`);
    expect(output).toBe(`[Return Value] ${JSON.stringify(structuredContent)}`);
  }
  const clash = reply({ structuredContent: { $content: 1 }, content: [says("more")] });
  expect(await value(`const r = ${clash}; return [r.value, r.$content]`)).toEqual([{ $content: 1 }, [says("more")]]);
  const failed = reply({ isError: true, structuredContent: { retry: 5 }, content: [says("busy"), picture] });
  expect((await run(failed)).error.message).toContain('busy\n{"retry":5}\n[image/png]');
});

test("an integer that a number cannot hold gets a note, and its text is kept", slow, async () => {
  const { run } = open({}, { mcp: { s: testServer() } });
  const reply = (json) => run("return await tools.s.reply({ json: inputs[0] })", { inputs: [json] });
  const content = (id) => `"content":${JSON.stringify([says(`{"id": ${id}}`)])}`;
  const large = await reply(`{"structuredContent":{"id":9007199254740993},${content("9007199254740993")}}`);
  expect(large.notes).toEqual([expect.stringContaining('"id" is an integer past 2^53')]);
  expect(large.output).toContain("9007199254740993");
  expect((await reply(`{${content("9007199254740993")}}`)).notes).toEqual([expect.stringContaining("JSON.parse")]);
  const safe = await reply(`{"structuredContent":{"id":9007199254740991},${content("9007199254740991")}}`);
  expect(safe.output).toBe('[Return Value] {"id":9007199254740991}');
});
