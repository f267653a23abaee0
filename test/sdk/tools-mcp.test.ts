import { existsSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { timeOutAfter } from "../support/deadline.mjs";
import { open, openSdk, serve, uniqueSleep } from "../support/fixtures.js";
import { library, needs, programs } from "../support/machine.js";
import { respond } from "../support/mcp-server.mjs";
import { folder, text } from "../support/project.js";
import { referenceServer, testServer } from "../support/tools.js";

const patiently = { timeout: 20_000 };

/** Streamable HTTP that wants a key, and holds a standing stream open for whoever asks. */
async function remoteServer() {
  const known = { session: "first" };
  const url = await serve(async (request, response) => {
    const { authorization, "mcp-session-id": session = known.session } = request.headers;
    if (authorization !== "Bearer right-key") return response.writeHead(401).end(`bad key: ${authorization}`);
    if (session !== known.session) return response.writeHead(404).end();
    if (request.method === "GET") return response.writeHead(200, { "content-type": "text/event-stream" }).write("\n");
    const reply = request.method === "POST" && (await respond(await json(request)));
    const headers = { "content-type": "application/json", "mcp-session-id": session };
    return response.writeHead(reply ? 200 : 202, headers).end(reply ? JSON.stringify(reply) : undefined);
  });
  return { known, server: { type: "remote", url, headers: { authorization: "Bearer right-key" } } };
}

async function olderServer() {
  let stream: { write(text: string): void };
  const url = await serve(async (request, response) => {
    if (request.method === "GET") {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      return stream.write("event: endpoint\ndata: /messages\n\n");
    }
    if (request.url !== "/messages") return response.writeHead(405).end();
    const reply = await respond(await json(request));
    if (reply) stream.write(`event: message\ndata: ${JSON.stringify(reply)}\n\n`);
    return response.writeHead(202).end();
  });
  return { type: "remote", url };
}

test("one script joins the reference filesystem server's data with files and a command", {
  tags: ["slow"],
}, async () => {
  const elsewhere = folder({ "prices.csv": "pear,3\napple,2\n" });
  const { value, root } = open({ "order.txt": "apple\npear\n" }, { mcp: { files: referenceServer(elsewhere) } });
  const total = await value(
    `const { content } = await tools.files.read_text_file({ path: inputs[0] });
    const prices = new Map(content.trim().split("\\n").map((line) => line.split(",")));
    await write("bill.txt", (await read("order.txt")).replace(/\\w+/g, (item) => prices.get(item)));
    return (await bash("echo $(( $(paste -sd+ bill.txt) ))")).stdout;`,
    { inputs: [`${elsewhere}/prices.csv`] },
  );
  expect([total, text(root, "bill.txt")]).toEqual(["5\n", "2\n3\n"]);
});

test("results come as values from the last page of a long list, and errors throw without the server's key", async () => {
  const { value, run } = open({}, { mcp: { s: testServer({ SERVER_KEY: "sk-0123456789" }) } });
  expect(
    await value(`const [, picture] = await tools.s.picture(); await image(picture.data);
      return [await tools.s.add({ a: 1, b: 2 }), await tools.s["say-hello"](), process.env.SERVER_KEY]`),
  ).toEqual([{ sum: 3 }, "hello", undefined]);
  expect((await run("await tools.s.fail()")).error).toMatchObject({
    code: "ETOOL",
    message: "tools.s.fail(): the key [hidden] has expired",
  });
  expect((await run("await tools.s.add({ a: 1 })")).error).toMatchObject({
    code: "INVALID_ARGUMENT",
    message: expect.stringContaining("input must have required property 'b'"),
  });
  expect((await run("Object.keys(tools.s)")).notes).toEqual([expect.stringContaining('help("s")')]);
});

test("a server hears that a call was cancelled, and is started again after a crash", async () => {
  const mark = join(folder(), "hanging");
  const { value, run } = open({}, { mcp: { s: testServer({ HANG_MARK: mark }) } });
  const first = await value("return await tools.s.pid()");
  const hung = await timeOutAfter(
    () => expect.poll(() => existsSync(mark)).toBe(true),
    (options) => run("await tools.s.hang()", options),
  );
  expect(hung.status).toBe("timeout");
  expect(await value("return [await tools.s.cancelled(), await tools.s.pid()]")).toEqual(["1", first]);
  expect((await run("await tools.s.crash()")).error?.code).toBe("ENOTCONN");
  expect(await value("return await tools.s.pid()")).not.toBe(first);
});

test("a server that is down fails only its own calls", async () => {
  const mcp = {
    up: testServer(),
    missing: { type: "local", command: ["no-such-program"] },
    broken: { type: "remote", url: await serve((_, response) => response.writeHead(500).end()) },
    invalid: { type: "remote", url: "nonsense" },
  };
  const { tools, help } = openSdk({}, { mcp });
  await expect(tools.missing.any()).rejects.toThrow(/"missing" is not available.*no-such-program.*not found/s);
  await expect(tools.broken.any()).rejects.toThrow(/"broken" is not available: HTTP 500/);
  await expect(tools.invalid.any()).rejects.toThrow(/"invalid" is not available: Invalid URL/);
  expect(await help("sum numbers")).toMatch(/tools\.up\.add\(.*"missing" is not available/s);
});

test("a remote server gets its headers, may restart, and its key stays out of errors", async () => {
  const { known, server } = await remoteServer();
  const wrong = { ...server, headers: { authorization: "Bearer wrong-key" } };
  const { tools } = openSdk({}, { mcp: { server, wrong, older: await olderServer() } });
  expect(await tools.server.add({ a: 1, b: 1 })).toEqual({ sum: 2 });
  known.session = "second";
  expect(await tools.server.add({ a: 1, b: 2 })).toEqual({ sum: 3 });
  expect(await tools.older.add({ a: 2, b: 2 })).toEqual({ sum: 4 });
  const error = await tools.wrong.add({}).catch((error) => error);
  expect(error).toMatchObject({ code: "ENOTCONN", hint: expect.stringContaining("sign-in") });
  expect(error.message).not.toContain("wrong-key");
});

test("a server starts on first use, never for a denied call, and ends with dispose, children and all", {
  tags: ["slow"],
}, async () => {
  const sleep = uniqueSleep();
  const mcp = { s: testServer({ CHILD: sleep.command }) };
  const { run, value, dispose } = open({}, { mcp, permission: { s_add: "deny" } });
  expect((await run("await tools.s.add({ a: 1, b: 1 })")).error).toMatchObject({
    code: "DENIED",
    message: expect.stringContaining("s_add"),
  });
  expect(sleep.running()).toBe(0);
  await value("await Promise.all([tools.s.pid(), tools.s.pid()])");
  await expect.poll(sleep.running, patiently).toBe(1);
  await dispose();
  expect(sleep.running()).toBe(0);
});

describe.for(["node", "bun"])("a program on %s", { tags: ["slow"] }, (runtime) => {
  function start(context, mcp, ending) {
    if (runtime === "bun") needs(context, "bun");
    const directory = folder({
      "main.mjs": `import { createSdk } from ${JSON.stringify(library)};
        const { tools } = createSdk({ directory: ".", mcp: ${JSON.stringify(mcp)} });
        for (const server of Object.keys(tools)) console.log(await tools[server]["say-hello"]());
        ${ending}`,
    });
    const child = execa(programs[runtime] ?? process.execPath, ["main.mjs"], {
      cwd: directory,
      reject: false,
      timeout: 35_000,
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }

  test("exits by itself with servers connected", async (context) => {
    const sleep = uniqueSleep();
    const mcp = { a: testServer({ CHILD: sleep.command }), b: (await remoteServer()).server, c: await olderServer() };
    expect(await start(context, mcp, "")).toMatchObject({ exitCode: 0, stdout: "hello\nhello\nhello", stderr: "" });
    await expect.poll(sleep.running, { timeout: 10_000 }).toBe(0);
  });

  test("takes its local servers with it when it is killed", async (context) => {
    const sleep = uniqueSleep();
    const child = start(context, { a: testServer({ CHILD: sleep.command }) }, "await tools.a.hang()");
    await expect.poll(sleep.running, patiently).toBe(1);
    child.kill("SIGKILL");
    await expect.poll(sleep.running, { timeout: 10_000 }).toBe(0);
  });
});
