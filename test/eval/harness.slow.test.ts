import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { needs, packageRoot } from "../support/machine.js";
import { script, startModel, toolResults } from "../support/model.js";
import { newHome, offlineEnvironment } from "../support/opencode.js";
import { folder, put, text } from "../support/project.js";

const slow = { timeout: 240_000 };

function evaluate(args, options = {}) {
  const out = folder();
  const tasks = join(packageRoot, "test/eval/small-tasks.mjs");
  const command = [join(packageRoot, "eval/run.mjs"), "run", "--from", tasks, "--out", out, ...args];
  const child = execa(process.execPath, command, { reject: false, ...options });
  onTestFinished(() => void child.kill());
  return { child, out, figures: (name) => JSON.parse(text(out, `${name}.json`)) };
}

/** Uses the brief's command as a model would. `read` follows a request through its pages. */
async function answerer(child) {
  const [brief] = await once(child.stdout, "data");
  const [, file] = /node (\S+turn\.mjs)/.exec(String(brief));
  const turn = async (args, input = "") => (await execa("node", [file, ...args], { input, reject: false })).stdout;
  async function read(page) {
    expect(page.length).toBeLessThan(25_000);
    if (page.startsWith("The agent is still working")) return read(await turn([]));
    const next = /Read on: .* page (\d+)\]$/.exec(page)?.[1];
    return next ? page + (await read(await turn(["page", next]))) : page;
  }
  return { turn, read, answer: async (input) => read(await turn(["answer"], input)) };
}

const call = (tool, args) =>
  `<call name="${tool}">${Object.entries(args)
    .map(([name, value]) => `<arg name="${name}">${value}</arg>`)
    .join("\n")}</call>`;

test.for([1, 2])("a model at another shell does two tasks in OpenCode %i", slow, async (version, context) => {
  needs(context, `opencode${version}`);
  const { child, out, figures } = evaluate(["--way", "plugin", "--opencode", String(version)]);
  const { turn, read, answer } = await answerer(child);

  const firstPage = await turn([]);
  if (version === 1) expect(await turn(["answer"], "<final>Early.</final>")).toMatch(/^Nothing was sent. Read page 2/);
  const first = await read(firstPage);
  expect(first).toContain("===== Tool: code_mode =====");
  expect(first).toContain('===== User =====\nMake a.txt say "new", for the first time.\n');
  expect(first).not.toContain(packageRoot);
  expect(await answer('<call name="read">')).toMatch(/^Nothing was sent. Expected <arg/);

  const looked = await answer(call("code_mode", { code: 'return (await bash("cat a.txt")).stdout', timeout: 60000 }));
  const [, lookResult] = /^##### Task 1 #####\n\n===== Result of code_mode =====\n(.*old.*)\n\n\[End/s.exec(looked);
  await answer(call("code_mode", { code: 'const text = "new\\n";\nawait write("a.txt", text);' }));
  const second = await answer("<final>Changed.</final>");
  expect(second).toMatch(/^##### Task 2: a new conversation.*same as before.*for the second time/s);
  expect(second).not.toContain("===== Tool:");

  const helper = (prompt) =>
    version === 1
      ? call("task", { description: "Look", prompt, subagent_type: "general" })
      : call("subagent", { description: "Look", prompt, agent: "general" });
  expect(await answer(helper("Look left.") + helper("Look right."))).toContain("as sub-agent 1");
  expect(await answer("<final>Saw one.</final>")).toContain("as sub-agent 2");
  expect(await answer("<final>Saw two.</final>")).toMatch(/^##### Task 2 #####.*Saw one/s);
  expect(await answer("<final>Changed.</final>")).toMatch(/^All tasks are done/);
  expect((await child).exitCode).toBe(0);

  const solved = figures("first.plugin");
  expect(solved).toMatchObject({ solved: true, turns: 3, tools: { code_mode: 2 }, opencode: version });
  expect(solved.bytesReadFromChange).toBeGreaterThan(0);
  expect(solved.bytesRead - solved.bytesReadFromChange).toBe(Buffer.byteLength(lookResult));
  expect(solved.bytesSent).toBeGreaterThan(2 * first.length);
  expect(text(out, "first.plugin.txt")).toMatch(/Turn 2: code_mode =====\ncode: const text.*\[Changes\].*solved/s);
  const unsolved = { solved: false, complaint: expect.stringContaining("as it was"), turns: 4, bytesReadFromChange: 0 };
  expect(figures("second.plugin")).toMatchObject(unsolved);
});

test("a relay that nobody answers ends, and records nothing", slow, async (context) => {
  needs(context, "opencode1");
  const { child, out } = evaluate(["--way", "without", "--silence", "0.02"]);
  expect(await child).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("No word from the model") });
  expect(existsSync(join(out, "first.without.json"))).toBe(false);
});

test("-m takes the provider from the user's config", slow, async (context) => {
  needs(context, "opencode1");
  const replies = [script('return await read("a.txt")'), script('await write("a.txt", "new\\n")'), "Changed."];
  const model = await startModel(replies);
  onTestFinished(() => model.close());
  const home = newHome();
  const mine = { npm: "@ai-sdk/openai-compatible", options: { baseURL: model.url }, models: { x: {} } };
  put(home, {
    ".config/opencode/opencode.json": JSON.stringify({ enabled_providers: ["mine"], provider: { mine } }),
    ".local/share/opencode/auth.json": JSON.stringify({ mine: { type: "api", key: "made-up" } }),
  });
  const args = ["--way", "exclusive", "--task", "first", "-m", "mine/x"];
  const { child, figures } = evaluate(args, { env: offlineEnvironment(home), extendEnv: false });
  expect(await child).toMatchObject({ exitCode: 0 });

  const [looked, changed] = toolResults(model.requests.at(-1)).map((result) => Buffer.byteLength(result));
  const expected = { solved: true, turns: 3, bytesRead: looked + changed, bytesReadFromChange: changed };
  expect(figures("first.exclusive")).toMatchObject(expected);
  expect(model.requests[0].tools.map((tool) => tool.function.name)).not.toContain("bash");
  expect(existsSync(join(home, ".local/share/opencode/opencode.db"))).toBe(false);
});
