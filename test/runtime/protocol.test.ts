// A script can write to the channel itself, so the host must hold up against anything there.
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrame } from "../../src/core/frames.js";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { repository, tree } from "../support/project.js";

const permission = {
  edit: "deny",
  bash: "deny",
  webfetch: "deny",
  read: { "secret*": "deny" },
  external_directory: "deny",
};
const names = [
  "fs.read",
  "fs.write",
  "fs.remove",
  "fs.move",
  "fs.copy",
  "fs.mkdir",
  "fs.chmod",
  "fs.undo",
  "shell.run",
  "git.add",
  "git.commit",
  "search.scan",
  "module.load",
  "state.check",
  "transaction.end",
  "constructor",
  "__proto__",
];
const path = fc.constantFrom("a.txt", "secret.txt", "new.txt", ".", "./x/../secret.txt", "");
const plausible = {
  path,
  from: path,
  to: path,
  specifier: path,
  command: fc.constant("touch new.txt"),
  how: fc.constant("replace"),
  parents: fc.constant(true),
  mode: fc.constant(0),
  folders: fc.constant(true),
  existing: fc.constant("replace"),
  kind: fc.constant("import"),
  message: fc.constant("m"),
};
const call = fc.record({
  type: fc.constant("call"),
  id: fc.integer({ min: 1000, max: 1e9 }),
  name: fc.constantFrom(...names),
  request: fc.oneof(fc.record(plausible), fc.record(plausible), fc.jsonValue()),
  hasData: fc.boolean(),
});
const other = fc.record({
  type: fc.constantFrom("done", "log", "note", "state", "result", "display", "ready", "crashed", "run"),
  failure: fc.option(fc.jsonValue(), { nil: undefined, freq: 2 }),
});
const lengths = (head, body) => Buffer.from(Uint32Array.of(head, body).buffer);
const frame = fc.oneof(
  { weight: 12, arbitrary: fc.tuple(call, fc.uint8Array()).map(([head, body]) => encodeFrame(head, body)) },
  { weight: 3, arbitrary: fc.tuple(other, fc.uint8Array()).map(([head, body]) => encodeFrame(head, body)) },
  { weight: 1, arbitrary: fc.jsonValue().map((head) => encodeFrame(head)) },
  { weight: 1, arbitrary: fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes)) },
  { weight: 1, arbitrary: fc.constantFrom(lengths(2 ** 31, 0), lengths(2, 2 ** 32 - 1)) },
);
const send =
  'const fs = require("fs"); const send = (data) => { for (let at = 0; at < data.length; ) try { at += fs.writeSync(3, data, at) } catch (e) { if (e.code !== "EAGAIN") throw e } };';

test("malformed, oversized, late and flooding messages harm nothing and pass no gate", {
  tags: ["slow"],
  timeout: 180_000,
}, async (context) => {
  needs(context, "bwrap");
  const root = repository({ "a.txt": "a", "secret.txt": "hunter2" });
  const before = tree(root);
  const { run, value } = open(root, { permission });
  const statuses = new Set();
  const property = fc.asyncProperty(
    fc.array(frame, { minLength: 1, maxLength: 12 }),
    fc.constantFrom(1, 1, 3000),
    async (frames, times) => {
      const code = `${send} for (let i = 0; i < ${times}; i++) send(Buffer.from(inputs[0], "base64")); await new Promise((r) => setTimeout(r, 20))`;
      const { status, output, commands, changes } = await run(code, {
        inputs: [Buffer.concat(frames).toString("base64")],
        timeout: 1500,
        sessionID: "hostile",
      });
      statuses.add(status);
      expect({ commands, changes }).toEqual({ commands: [], changes: [] });
      expect(output).not.toContain("hunter2");
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 50, endOnFailure: true });
  expect([...statuses]).toEqual(expect.arrayContaining(["ok", "error"]));
  expect(tree(root)).toEqual(before);
  expect(await value('read("a.txt")')).toBe("a");
});

test("a change that is sent after the run's end is dropped, though the rules allow it", async () => {
  const { run, value, root } = open();
  const write = (id, name) =>
    encodeFrame(
      { type: "call", id, name: "fs.write", request: { path: name, how: "replace", parents: false }, hasData: true },
      Buffer.from("x"),
    );
  const frames = Buffer.concat([write(1001, "early"), encodeFrame({ type: "done" }), write(1002, "late")]);
  await run(`${send} send(Buffer.from(inputs[0], "base64")); await new Promise(() => {})`, {
    inputs: [frames.toString("base64")],
  });
  await value("1");
  expect(Object.keys(tree(root))).toEqual(["early"]);
});

test("a sub-agent starts only for a call in the project, not in a fork or a named sandbox", async () => {
  const prompts = [];
  const { value } = open({}, { agent: async ({ prompt }) => prompts.push(prompt) });
  const frames = [undefined, "fork:one", "box"].map((workspace, index) => {
    const request = { prompt: `in ${workspace ?? "the project"}` };
    return encodeFrame({ type: "call", id: 1001 + index, name: "agent", request, workspace, hasData: false });
  });
  await value(`${send} send(Buffer.from(inputs[0], "base64")); await agent("last")`, {
    inputs: [Buffer.concat(frames).toString("base64")],
  });
  expect(prompts).toEqual(["in the project", "last"]);
});

test("a flood of large reads counts against the script, not the host", { tags: ["slow"] }, async () => {
  const { run } = open({}, { maxMemoryDeltaMb: 200 });
  await run('await write(tmp + "/big", Buffer.alloc(20e6))');
  const before = process.memoryUsage().rss;
  const flood = await run(
    'await Promise.all(Array.from({ length: 100 }, () => require("fs/promises").readFile(tmp + "/big")))',
  );
  expect(flood.status).toBe("memory");
  expect(process.memoryUsage().rss - before).toBeLessThan(800e6);
});
