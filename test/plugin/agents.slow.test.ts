import { describe, expect, test } from "vitest";
import { uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { script, toolResults } from "../support/model.js";
import { runOpenCode } from "../support/opencode.js";
import { repository, text } from "../support/project.js";
import { openOpenCode, until } from "../support/session.js";

const userText = ({ messages }) => JSON.stringify(messages.filter(({ role }) => role === "user"));
const nameOf = (request) => /CHILD (\w+)/.exec(userText(request))?.[1] ?? "parent";

/** Children ask side by side, so each conversation has replies of its own. A child's prompt starts "CHILD name". */
function conversations(replies) {
  return (request) => {
    const next = replies[nameOf(request)].shift() ?? "done";
    return typeof next === "function" ? next(request) : next;
  };
}
const lastResult = (request) => toolResults(request).at(-1);

describe.for([1, 2])("OpenCode %i", { timeout: 180_000 }, (version) => {
  const program = `opencode${version}`;
  const path = version === 1 ? "filePath" : "path";
  const shell = version === 1 ? "bash" : "shell";

  test("one script fans out to three sub-agents, and merges their checked answers", async (context) => {
    needs(context, program);
    const code = `
      const schema = { type: "object", properties: { bugs: { type: "integer" } }, required: ["bugs"] };
      const ask = (name) => agent("CHILD " + name, { schema, model: name === "c" ? "fast" : undefined });
      const answers = await Promise.all(["a", "b", "c"].map(ask));
      const wrong = [{ agent: "absent" }, { agent: "build" }, { model: "mock/absent" }, { directory: "src" }];
      for (const options of wrong) await agent("CHILD none", options).catch((error) => console.log(error.message));
      await agent("CHILD broken").catch((error) => console.log(error.message));
      return answers.reduce((sum, { bugs }) => sum + bugs, 0);`;
    const { results, requests } = await runOpenCode({
      version,
      directory: repository({ "src/a.txt": "100" }),
      options: { models: { fast: "mock/y" } },
      replies: conversations({
        parent: [script(code)],
        a: [script('await read("src/a.txt")'), (request) => `{"bugs": ${/\d+/.exec(lastResult(request))}}`],
        b: ['{"bugs": "some"}', '```json\n{"bugs": 20}\n```'],
        c: [script('await agent("deeper")'), '{"bugs": 3}'],
        broken: [{ httpStatus: 400 }],
      }),
    });
    const of = (name) => requests.filter((request) => nameOf(request) === name);
    expect(results[0]).toContain("[Return Value] 123");
    expect(results[0]).toMatch(
      /no sub-agent "absent".*no sub-agent "build".*mock\/absent.* not available.*another directory.*scripted failure/s,
    );
    expect(results[0]).toMatch(/It started \d sub-agents/);
    expect(userText(of("a")[0])).toContain("bugs");
    expect(userText(of("b")[1])).toContain("missed the JSON Schema: at #/bugs");
    expect(lastResult(of("c")[1])).toContain("a sub-agent cannot start sub-agents");
    expect(["a", "b", "c"].map((name) => of(name)[0].model)).toEqual(["x", "x", "y"]);
    const offered = (name) => of(name)[0].tools.map((tool) => tool.function);
    const description = (name) => offered(name).find((tool) => tool.name === "code_mode").description;
    expect(description("parent")).toContain("agent(prompt");
    // Version 1 has one description for all sessions.
    if (version === 2) expect(description("a")).not.toContain("agent(prompt");
    expect(offered("a").filter(({ name }) => /^(task|subagent)$/.test(name))).toEqual([]);
  });

  test("a task deny holds under --auto, and a sub-agent may do no more than its parent", async (context) => {
    needs(context, program);
    const directory = repository({ "locked.txt": "old", "open.txt": "old" });
    const overwrite = (file) => ({ tool: "write", input: { [path]: `${directory}/${file}`, content: "new" } });
    const permission = { task: { explore: "deny" }, edit: { "locked.txt": "deny" } };
    const { results, requests } = await runOpenCode({
      version,
      directory,
      args: ["--auto"],
      config: { agent: { build: { permission } } },
      replies: conversations({
        parent: [script('await agent("CHILD denied", { agent: "explore" })'), script('agent("CHILD a")')],
        a: [overwrite("locked.txt"), overwrite("open.txt"), script('await write("locked.txt", "new")'), lastResult],
      }),
    });
    expect(results[0]).toMatch(/(task|subagent) "explore" is denied by the rule/);
    expect(requests.map(nameOf)).not.toContain("denied");
    expect(results[1]).toContain('edit "locked.txt" is denied by the rule');
    expect([text(directory, "locked.txt"), text(directory, "open.txt")]).toEqual(["old", "new"]);
  });

  test("a sub-agent asks where its parent would, and a person's no to it reaches the script", async (context) => {
    needs(context, program);
    const directory = repository({ "a.txt": "old", "b.txt": "old" });
    const config = { agent: { build: { permission: { edit: "ask" } } } };
    const host = await openOpenCode({ version, directory, config });
    const session = await host.newSession("agents");
    const overwrite = (file) => ({ tool: "write", input: { [path]: `${directory}/${file}`, content: "new" } });
    const code = 'await agent("CHILD a").catch((error) => error.code)';
    const turn = host.turn(session, script(code), overwrite("a.txt"), overwrite("b.txt"));
    await until(async () => (await host.children(session)).length).toBe(1);
    const [child] = await host.children(session);
    await host.answer(await host.nextAsk(child), "once");
    await until(() => text(directory, "a.txt")).toBe("new");
    await host.answer(await host.nextAsk(child), "reject");
    expect(await turn).toEqual([expect.stringContaining("[Return Value] EAGENT")]);
    expect(text(directory, "b.txt")).toBe("old");
  });

  test("a person is asked once for a fan-out, and Esc ends the children with their commands", async (context) => {
    needs(context, program);
    const sleep = uniqueSleep();
    const host = await openOpenCode({ version, directory: repository(), config: { permission: { task: "ask" } } });
    const session = await host.newSession("agents");
    const native = { tool: shell, input: { command: sleep.command, description: "wait" } };
    const turn = host.turn(
      session,
      script('await Promise.all(["a", "b", "c"].map((name) => agent("CHILD " + name)))'),
      native,
      native,
      script(`await bash("${sleep.command}")`),
    );
    const ask = await host.nextAsk(session);
    expect(ask).toMatchObject({ permission: version === 1 ? "task" : "subagent", patterns: ["general"] });
    await host.answer(ask, "once");
    await until(sleep.running).toBe(3);
    await host.cancel(session);
    await turn;
    // Well before they would end by themselves.
    await expect.poll(sleep.running, { timeout: 15_000 }).toBe(0);
    expect(await host.turn(session, script("1 + 1"))).toEqual(["[Return Value] 2"]);
    expect(
      host.requests
        .map(nameOf)
        .filter((name) => name !== "parent")
        .sort(),
    ).toEqual(["a", "b", "c"]);
  });
});
