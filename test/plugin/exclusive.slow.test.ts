import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { runOpenCode } from "../support/opencode.js";
import { folder, repository, text } from "../support/project.js";
import { openOpenCode, until } from "../support/session.js";
import { referenceServer } from "../support/tools.js";

const native = /^(read|edit|write|apply_patch|patch|glob|grep|bash|shell)$/;
const namesIn = (request) => request.tools.map((tool) => tool.function.name);
const nativeIn = (request) => namesIn(request).filter((name) => native.test(name));
const definitionIn = (request) => request.tools.find((tool) => tool.function.name === "code_mode");
const sizeOf = (value) => Buffer.byteLength(JSON.stringify(value));

/** One for each prompt that OpenCode has. */
const families = ["x", "claude-4", "gpt-4.1", "gpt-5", "gpt-5-codex", "gpt-6", "gemini-2", "kimi", "trinity", "muse"];
const mostDefinitionChars = 5_500;
/** Looser than what the plugin looks for. */
const namesHiddenTool =
  /[`'](read|edit|write|glob|grep|patch|bash|shell)[`']|\b(read|edit|write|glob|grep|patch|ls|bash|shell|plain)( \w+)? tool|apply_patch|\b(Bash|Glob|Grep)\b|(use|with|using) (Read|Edit|Write)\b|tool_call: (?!code_mode)/;
const usersWords = "Use the Read tool, then `bash`.";

describe.for([1, 2])("OpenCode %i", { timeout: 180_000 }, (version) => {
  const program = `opencode${version}`;

  /** The first request of a new session. */
  async function firstRequest(host, directory, { model = "x", agent = "build" }) {
    if (version === 1) {
      const body = { agent, model: { providerID: "mock", modelID: model }, parts: [{ type: "text", text: "go" }] };
      await host.send("POST", `/session/${await host.newSession("t")}/message`, body);
    } else {
      const body = { title: "t", location: { directory }, agent, model: { providerID: "mock", id: model } };
      await host.turn((await host.send("POST", "/api/session", body)).data.id);
    }
    return host.requests.at(-1);
  }

  test("for every family of models the request is smaller than without the plugin, and names no hidden tool", async (context) => {
    needs(context, program);
    const directory = repository({ "AGENTS.md": usersWords });
    const models = Object.fromEntries(families.map((id) => [id, {}]));
    const more = folder({ "models.json": JSON.stringify({ provider: { mock: { models } } }) });
    const settings = { version, directory, env: { OPENCODE_CONFIG: join(more, "models.json") } };
    const [plain, exclusive] = await Promise.all([
      openOpenCode({ ...settings, plugin: false }),
      openOpenCode({ ...settings, options: { exclusive: true } }),
    ]);
    for (const model of families) {
      const [before, after] = await Promise.all(
        [plain, exclusive].map((host) => firstRequest(host, directory, { model })),
      );
      expect(after.model).toBe(model);
      expect(nativeIn(before).length).toBeGreaterThan(4);
      expect(nativeIn(after)).toEqual([]);
      const growth = Math.max(0, mostDefinitionChars - JSON.stringify(definitionIn(after)).length);
      expect.soft(sizeOf(after) + growth, model).toBeLessThan(sizeOf(before));
      const prompt = after.messages[0].content;
      expect(prompt).toContain(usersWords);
      const told = [prompt.replace(usersWords, ""), ...after.tools.map((tool) => tool.function.description)];
      expect.soft(told.flatMap((words) => words.split("\n")).filter((line) => namesHiddenTool.test(line))).toEqual([]);
    }
  });

  test("scripts do the hidden tools' work under their rules, also after a compaction", async (context) => {
    needs(context, program);
    const long = Array.from({ length: 1_400 }, (_, index) => `line ${index} of a file that is long`).join("\n");
    const directory = repository({
      "sub/AGENTS.md": "Be brief.",
      "sub/long.txt": long,
      "a.txt": "one\n",
      "a.lock": "",
    });
    const host = await openOpenCode({
      version,
      directory,
      options: { exclusive: true },
      config: {
        mcp: { "my.files": referenceServer(directory) },
        permission: { edit: { "*.lock": "deny" }, bash: { "touch *": "deny" }, my_files_write_file: "deny" },
        formatter: { loud: { command: ["sed", "-i", "s/two/TWO/", "$FILE"], extensions: [".txt"] } },
      },
    });
    const session = await host.newSession("t");
    const reading = script(`return read("sub/long.txt")`);
    const hiddenCall = { tool: "write", input: { filePath: "b.txt", path: "b.txt", content: "" } };
    const [listed, first, second, edited, lock, touch, server] = await host.turn(
      session,
      script(`return tools["my.files"].list_directory({ path: directory })`),
      reading,
      reading,
      script(`await edit("a.txt", "one", "two")`),
      script(`await write("a.lock", "x")`),
      script(`await bash("touch c.txt")`),
      script(`await tools["my.files"].write_file({ path: directory + "/d.txt", content: "" })`),
      hiddenCall,
      "done",
      // The next request is the compaction's, and OpenCode 2 takes only a summary in its own form.
      "## Objective\n- Go on.",
    );
    expect(listed).toContain("[FILE] a.txt");
    expect(first).toContain(`${long}\n[Note] sub/AGENTS.md has instructions`);
    expect(second).toBe(`[Return Value]\n${long}`);
    expect(edited).toContain("[Note] The user's formatter then changed a.txt.");
    expect(text(directory, "a.txt")).toBe("TWO\n");
    for (const refused of [lock, touch, server]) expect(refused).toMatch(/denie[ds]/i);
    expect(text(directory, "a.lock")).toBe("");
    expect(["b.txt", "c.txt", "d.txt"].filter((name) => existsSync(join(directory, name)))).toEqual([]);

    // OpenCode 1 goes on by itself after an automatic one, with a message that no plugin hears of.
    const sent = host.requests.length;
    if (version === 1) {
      await host.send("POST", `/session/${session}/summarize`, { providerID: "mock", modelID: "x", auto: true });
    } else {
      await host.send("POST", `/api/session/${session}/compact`, {});
      await host.send("POST", `/api/experimental/session/${session}/wait`);
    }
    await until(() => host.requests.length).toBeGreaterThan(sent);
    await host.turn(session, script(`await read("sub/long.txt"); return 1`));
    const last = JSON.stringify(host.requests.at(-1).messages);
    expect(last).toMatch(version === 1 ? /Continue if you have next steps/ : /<conversation-checkpoint>/);
    expect(host.requests.at(-1).messages.at(-1).content).toMatch(/^\[Return Value\] 1\n\[Note\] sub\/AGENTS.md/);
    for (const request of host.requests) {
      expect(nativeIn(request)).toEqual([]);
      expect(JSON.stringify(request)).not.toContain("read_multiple_files");
    }
  });

  test("only the named agents that may use the tool lose theirs, and an agent's own prompt stays", async (context) => {
    needs(context, program);
    const directory = repository();
    const host = await openOpenCode({
      version,
      directory,
      options: { exclusive: ["mine", "explore"] },
      config: { agent: { mine: { mode: "primary", prompt: usersWords } }, mcp: { files: referenceServer(directory) } },
    });
    const offersServer = async (agent) =>
      namesIn(await firstRequest(host, directory, { agent })).includes("files_read_file");
    await until(() => offersServer("build")).toBe(true);
    expect(nativeIn(host.requests.at(-1))).toContain("edit");
    expect(await offersServer("mine")).toBe(false);
    const mine = host.requests.at(-1);
    expect(nativeIn(mine)).toEqual([]);
    expect(mine.messages[0].content).toContain(usersWords);
    expect(JSON.stringify(mine)).toContain("What read() gave is not cut");
    expect(JSON.stringify(mine)).not.toContain("plain tool");
    const explore = await firstRequest(host, directory, { agent: "explore" });
    expect([definitionIn(explore), nativeIn(explore)]).toEqual([undefined, expect.arrayContaining(["read", "grep"])]);
  });

  test("a wrong value hides nothing, and a call says what is wrong", async (context) => {
    needs(context, program);
    const options = { exclusive: "build" };
    const { requests, results } = await runOpenCode({ version, directory: folder(), options, replies: [script("1")] });
    expect(nativeIn(requests[0])).toContain("read");
    expect(results[0]).toContain("must be true, false or a list of agents' names");
  });
});
