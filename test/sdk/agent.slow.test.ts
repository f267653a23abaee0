import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { open, openSdk } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { folder, text } from "../support/project.js";

const schema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const checked = `agent("count", { schema: ${JSON.stringify(schema)} })`;
const never = (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve));

test("the option answers, four at a time, and the result counts the sub-agents", async () => {
  let [working, most] = [0, 0];
  const agent = vi.fn(async ({ prompt }) => {
    most = Math.max(most, ++working);
    await expect.poll(() => most).toBeGreaterThanOrEqual(4);
    await sleep(20);
    working--;
    return prompt.toUpperCase();
  });
  const { run, root } = open({}, { agent });
  const ran = await run('(await Promise.all([..."abcdefg"].map((letter) => agent(letter)))).join("")', {
    sessionID: "s",
  });
  expect([ran.result, ran.agents, most]).toEqual(["ABCDEFG", 7, 4]);
  expect(ran.output).toContain("[Note] It started 7 sub-agents.");
  expect(agent.mock.calls[0]).toEqual([
    { prompt: "a", agent: "general", directory: root },
    { sessionID: "s", signal: expect.any(AbortSignal) },
  ]);
});

test("the script for sub-agents in docs/TOOLS.md merges one review of each file", async () => {
  const [, section] = text(packageRoot, "docs/TOOLS.md").split("\n## Sub-agents\n");
  const [code] = section.match(/(?<=^```ts\n).*?(?=^```)/ms);
  const agent = async ({ prompt }) => JSON.stringify({ bugs: prompt.includes("b.js") ? ["off by one"] : [] });
  const run = await open({ "src/a.js": "", "src/b.js": "" }, { agent }).run(code);
  expect(run).toMatchObject({ result: ["src/b.js: off by one"], agents: 2 });
});

test.for([[{ n: 1 }], ['{"n":1}'], ['I saw {a}:\r\n```json\r\n{"n":1}\r\n```\r\nDone.'], ['It is {"n":1}.']])(
  "the answer %j fits its schema at once",
  async ([answer]) => {
    const agent = vi.fn(async () => answer);
    expect([await openSdk({}, { agent }).agent("count", { schema }), agent.mock.calls.length]).toEqual([{ n: 1 }, 1]);
  },
);

test("a schema for a text takes it with or without quotes", async () => {
  const sdk = openSdk({}, { agent: async ({ prompt }) => prompt });
  const answers = ['"yes"', "yes\n", "12"].map((said) => sdk.agent(said, { schema: { enum: ["yes", "12"] } }));
  expect(await Promise.all(answers)).toEqual(["yes", "yes", "12"]);
});

test("an answer that misses its schema is asked for once more, and no more", async () => {
  const agent = vi
    .fn(async () => '{"n":"two"}')
    .mockResolvedValueOnce("{}")
    .mockResolvedValueOnce({ n: 2 });
  const { run } = open({}, { agent });
  expect(await run(checked)).toMatchObject({ result: { n: 2 }, agents: 1 });
  expect(agent.mock.calls[1][0].prompt).toMatch(/^count\n\n.*required property "n"/);
  const message = expect.stringMatching(/missed the schema twice: at #\/n: .*integer.* It said: {"n":"two"}/);
  expect([(await run(checked)).error, agent.mock.calls.length]).toMatchObject([{ code: "EAGENT", message }, 4]);
});

test.for([
  ['agent("")', "INVALID_ARGUMENT", "prompt must be"],
  ['agent("a", { schema: { ok: "boolean" } })', "INVALID_ARGUMENT", "not a JSON Schema"],
  ['agent("a", { schema: { properties: { ok: "boolean" } } })', "INVALID_ARGUMENT", "schema.properties.ok must be"],
  ['agent("a", { schema: { type: "array", items: { type: "text" } } })', "INVALID_ARGUMENT", "schema.items.type must"],
  ['agent("a", { model: "slow" })', "INVALID_ARGUMENT", "The tiers are fast."],
  ['agent("a", { directory: "absent" })', "ENOENT", "absent does not exist"],
  ['agent("a", { directory: ".." })', "DENIED", "external_directory"],
  ['agent("a", { agent: "costly" })', "DENIED", 'task "costly" is denied by the rule'],
  ['fs.transaction(() => agent("a"))', "UNSUPPORTED", "a transaction cannot take back"],
])("%s is refused before a sub-agent starts", async ([call, code, words]) => {
  const agent = vi.fn();
  const sdk = openSdk({}, { agent, models: { fast: "p/small" }, permission: { task: { costly: "deny" } } });
  const error = await new Function("agent", "fs", `return ${call}`)(sdk.agent, sdk.fs).catch((error) => error);
  expect([error.code, `${error.message} ${error.hint}`]).toEqual([code, expect.stringContaining(words)]);
  expect(agent).not.toHaveBeenCalled();
});

test("a tier, a model and an allowed directory reach the option", async () => {
  const directory = folder();
  const options = { models: { fast: "p/small" }, permission: { external_directory: "allow" } };
  const sdk = openSdk({}, { ...options, agent: async (request) => request });
  expect(await sdk.agent("a", { model: "fast", directory })).toMatchObject({ model: "p/small", directory });
  expect(await sdk.agent("a", { model: "q/big", agent: "explore" })).toMatchObject({
    model: "q/big",
    agent: "explore",
  });
});

test("without the option it is UNSUPPORTED, and only with it does the description name it", async () => {
  const { run, description } = open();
  expect((await run('await agent("a")')).error.code).toBe("UNSUPPORTED");
  expect(description).not.toContain("agent(");
  const added = open({}, { agent: never }).description;
  expect(added).toContain("agent(prompt");
  expect(added.length - description.length).toBeLessThanOrEqual(130);
  expect(open({}, { agent: never, maxAgents: 0 }).description).toBe(description);
});

test("one sub-agent's failure, or the limit, leaves the other answers", async () => {
  const agent = async ({ prompt }) => (prompt === "b" ? Promise.reject(new Error("overloaded")) : prompt);
  const { value } = open({}, { agent, maxAgents: 2 });
  const code =
    'Promise.all([..."abc"].map((prompt) => agent(prompt).catch((error) => error.code + " " + error.message)))';
  expect(await value(code)).toEqual([
    "a",
    expect.stringMatching(/^EAGENT.*overloaded/),
    expect.stringMatching(/^LIMIT.*maxAgents/),
  ]);
  expect(await value('agent("again")')).toBe("again");
});

test("a cancel reaches the sub-agents that work, and the rest never start", async () => {
  const agent = vi.fn(never);
  const cancel = new AbortController();
  const running = open({}, { agent }).run('await Promise.all([..."abcdef"].map((a) => agent(a)))', {
    signal: cancel.signal,
  });
  await expect.poll(() => agent.mock.calls.length).toBe(4);
  cancel.abort();
  expect(await running).toMatchObject({ status: "aborted", agents: 4 });
  expect(agent.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual([true, true, true, true]);
});

test("the clock stops while only sub-agents work, and at no other time", async () => {
  const agent = (request, context) => (request.prompt === "slow" ? sleep(3_000, "done") : never(request, context));
  const wait = { description: "", input: { safeParseAsync: async () => ({ success: true }) }, execute: never };
  const { run } = open({}, { agent, tools: { own: { wait } }, timeout: 1_500 });
  const scripts = [
    'await agent("slow")',
    'agent("never"); await tools.own.wait()',
    'agent("never"); await new Promise((go) => setTimeout(go, 200)); for (const end = Date.now() + 2e4; Date.now() < end; );',
    'await agent("slow"); await new Promise(() => {})',
  ];
  const runs = await Promise.all(
    scripts.map((code) => run(code, { sessionID: code, signal: AbortSignal.timeout(15_000) })),
  );
  expect(runs.map(({ status }) => status)).toEqual(["ok", "timeout", "timeout", "timeout"]);
});

test("a sub-agent's script cannot start sub-agents, or wait for its own parent", async () => {
  const agent = async ({ prompt }) =>
    (await codeMode.run('await agent("deeper")', { sessionID: prompt })).error.message;
  const codeMode = open({}, { agent });
  expect(await codeMode.value('agent("child")')).toContain("a sub-agent cannot start sub-agents");
  expect(await codeMode.value('agent("default")')).toContain('the session "default" is waiting for this sub-agent');
});

test("a sub-agent's script can change the project that its parent watches, as a run of its own", async () => {
  const agent = () => codeMode.value('await write("child.txt", "new")', { sessionID: "child" });
  const codeMode = open({ "child.txt": "old" }, { agent });
  const code = 'await read("child.txt"); await bash("touch parent.txt"); await agent("go"); return read("child.txt")';
  expect(await codeMode.run(code)).toMatchObject({ result: "new", changes: [{ path: "parent.txt" }] });
});

test("parents that fill every runner leave room for their children", async () => {
  const parents = Array.from({ length: 16 }, (_, index) => `parent-${index}`);
  let waiting = 0;
  async function agent(_, { sessionID }) {
    waiting++;
    await expect.poll(() => waiting, { timeout: 50_000 }).toBe(parents.length);
    return codeMode.value("sessionID", { sessionID: `child of ${sessionID}` });
  }
  const codeMode = open({}, { agent });
  const answers = await Promise.all(parents.map((sessionID) => codeMode.value('agent("go")', { sessionID })));
  expect(answers).toEqual(parents.map((parent) => `child of ${parent}`));
});
