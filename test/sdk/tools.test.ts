import { expect, test } from "vitest";
import { z } from "zod";
import { open, openSdk } from "../support/fixtures.js";
import { pixel } from "../support/tools.js";

const tool = (execute, input = z.any()) => ({ description: "A tool.", input, execute });

test("values cross in both directions, and the tool gets its parsed input and the session", async () => {
  const input = z.object({ at: z.date(), limit: z.number().default(5) });
  const tools = { db: { find: tool((given, { sessionID }) => new Map([[sessionID, { ...given, n: 1n }]]), input) } };
  const result = await open({}, { tools }).value("return await tools.db.find({ at: new Date(0) })", { sessionID: "s" });
  expect(result).toEqual(new Map([["s", { at: new Date(0), limit: 5, n: 1n }]]));
  expect(await openSdk({}, { tools, sessionID: "s" }).tools.db.find({ at: new Date(0) })).toEqual(result);
});

test("a tool whose fields are all optional can be called with nothing, and namespaces can be listed", async () => {
  const { value } = open({}, { tools: { db: { ping: tool(() => "pong", z.object({})) } } });
  expect(await value("return [await tools.db.ping(), Object.keys(tools), Object.keys(tools.db)]")).toEqual([
    "pong",
    ["db"],
    ["ping"],
  ]);
});

test.for([
  ["tools.db.find({ id: 'x' })", "INVALID_ARGUMENT", /tools\.db\.find\(\): input\.id: .*number/],
  ["tools.db.fnd({})", "INVALID_ARGUMENT", /no such tool.*Did you mean "find"/s],
  ["tools.dbs.find({})", "INVALID_ARGUMENT", /no server "dbs".*The servers are db/s],
  ["tools.db.broken()", "ETOOL", /tools\.db\.broken\(\): out of order/],
  ["{ const a = []; a.push(a); await tools.db.broken(a); }", "LIMIT", /circular/],
  ["{ let a = [1]; for (let n = 0; n < 40; n++) a = [a, a]; await tools.db.broken(a); }", "LIMIT", /32 MiB/],
])("%s fails with %s", async ([call, code, output]) => {
  const broken = tool(() => Promise.reject(new Error("out of order")));
  const { run } = open({}, { tools: { db: { find: tool(() => 1, z.object({ id: z.number() })), broken } } });
  const result = await run(call.startsWith("{") ? call : `await ${call}`);
  expect(result).toMatchObject({ status: "error", error: { code, line: 1 }, output: expect.stringMatching(output) });
});

test("a call passes the gate as <server>_<name>, and a denied tool is neither run nor offered", async () => {
  const ran = [];
  const asked = [];
  const { run, value } = open(
    {},
    {
      tools: { "my.db": { drop: tool(() => ran.push("drop")), put: tool(() => ran.push("put")) } },
      permission: { "my_db_*": "ask", my_db_drop: "deny" },
      ask: async ({ permission }) => asked.push(permission) > 0,
      sandbox: { mode: "off" },
    },
  );
  expect(await run(`await tools["my.db"].put(); await tools["my.db"].drop()`)).toMatchObject({ status: "denied" });
  expect({ ran, asked }).toEqual({ ran: ["put"], asked: ["my_db_put"] });
  expect(await value(`return await help("my.db")`)).not.toContain("drop");
});

test("a call is cancelled with its run, even if the tool does not listen", async () => {
  const cancel = new AbortController();
  let given: AbortSignal | undefined;
  const wait = tool((_, { signal }) => {
    given = signal;
    cancel.abort();
    return new Promise(() => {});
  });
  const result = await open({}, { tools: { slow: { wait } } }).run("await tools.slow.wait()", {
    signal: cancel.signal,
  });
  expect([result.status, given?.aborted]).toEqual(["aborted", true]);
});

test("a name cannot be both the program's and an MCP server's", () => {
  const options = { tools: { db: {} }, mcp: { db: { type: "local", command: ["true"] } } };
  expect(() => openSdk({}, options)).toThrow('"db" is a name in both tools and mcp');
});

test("image() takes a path or bytes, and knows the format by its content", async () => {
  const gif = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
  const result = await open({ "dot.dat": pixel }).run(
    `await image("dot.dat"); await image(Buffer.from("${gif}", "base64"))`,
  );
  expect(result.images).toEqual([
    { mime: "image/png", data: new Uint8Array(pixel) },
    { mime: "image/gif", data: new Uint8Array(Buffer.from(gif, "base64")) },
  ]);
});

test.for([
  [`await image("a.svg")`, "INVALID_ARGUMENT"],
  ["await image(5)", "INVALID_ARGUMENT"],
  [`await image("none.png")`, "ENOENT"],
  [`await image("secret.png")`, "DENIED"],
  [`await image(Buffer.concat([await fs.readBytes("dot.png"), Buffer.alloc(6e6)]))`, "LIMIT"],
  [`for (let n = 0; n < 9; n++) await image("dot.png")`, "LIMIT"],
])("%s fails with %s", async ([script, code]) => {
  const files = { "a.svg": "<svg/>", "dot.png": pixel, "secret.png": pixel };
  const { run } = open(files, { permission: { read: { "secret*": "deny" } } });
  expect((await run(script)).error?.code).toBe(code);
});
