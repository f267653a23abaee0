import { join } from "node:path";
import { parsePatch } from "diff";
import { describe, expect, test } from "vitest";
import { needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { runOpenCode } from "../support/opencode.js";
import { folder, repository, text, tree } from "../support/project.js";
import { openOpenCode } from "../support/session.js";

describe.for([1, 2])("OpenCode %i", { timeout: 180_000 }, (version) => {
  const program = `opencode${version}`;

  test.for([
    ["at the root of a repository", () => repository({ "locked.txt": "old", "secret.txt": "hush" })],
    ["outside git", () => folder({ "locked.txt": "old", "secret.txt": "hush" })],
    ["in a folder of a repository", () => join(repository({ "in/locked.txt": "old", "in/secret.txt": "hush" }), "in")],
  ])("deny rules hold under --auto %s, as they do for its own tools", async ([, make], context) => {
    needs(context, program);
    const directory = make();
    const before = tree(directory);
    const permission = {
      edit: { "*locked*": "deny" },
      bash: { "touch *": "deny" },
      read: { "*secret*": "deny", "locked.txt": "deny" },
    };
    const { results } = await runOpenCode({
      version,
      directory,
      args: ["--auto"],
      config: { permission },
      replies: [
        script(`await write("./locked.txt", "new")`),
        script(`await bash("true && echo $(touch made)")`),
        script(`return await read("secret.txt")`),
        script(`return require("node:fs").readFileSync("secret.txt", "utf8")`),
        script(`return (await grep("hush")).length`),
        script(`return await read("locked.txt")`),
        { tool: "read", input: { [version === 1 ? "filePath" : "path"]: join(directory, "locked.txt") } },
      ],
    });
    expect(results[0]).toMatch(/edit ".*locked.txt" is denied by the rule/);
    expect(results[1]).toContain('"touch made" is denied by the rule');
    expect(results[2]).toMatch(/read ".*secret.txt" is denied by the rule/);
    expect(results[3]).toMatch(/read ".*secret.txt" is denied by the rule/);
    expect(results[4]).toContain("[Return Value] 0");
    // Whether an exact path matches depends on what patterns are relative to.
    expect(results[5].includes("old"), results[6]).toBe(results[6].includes("old"));
    expect(tree(directory)).toEqual(before);
  });

  test("the plan agent changes no file, by the SDK, node:fs or a command", async (context) => {
    needs(context, program, "bwrap");
    const directory = repository({ "a.txt": "one\n" });
    const before = tree(directory);
    const { results } = await runOpenCode({
      version,
      directory,
      args: ["--auto", "--agent", "plan"],
      replies: [
        script(`await write("a.txt", "two")`),
        script(`require("node:fs").writeFileSync("b.txt", "two")`),
        script(`return (await bash("echo two > a.txt")).stderr`),
        script(`return await read("a.txt")`),
      ],
    });
    expect(results[0]).toContain("is denied by the rule");
    expect(results[1]).toContain("denied");
    expect(results[2]).toContain("Read-only file system");
    expect(results[3]).toContain("one");
    expect(tree(directory)).toEqual(before);
  });

  test("a person sees the native prompts, and a refusal stops the agent even if it is caught", async (context) => {
    needs(context, program, "bwrap");
    const directory = repository({ "a.txt": "one\n", "b.txt": "one\n" });
    const outside = folder({ "c.txt": "far" });
    const host = await openOpenCode({
      version,
      directory,
      config: { permission: { edit: "ask", bash: "ask", external_directory: "ask" } },
    });
    const session = await host.newSession("prompts");
    async function askOf(reply, answer, message) {
      const requestsBefore = host.requests.length;
      const turn = host.turn(session, reply);
      const ask = await host.nextAsk(session);
      await host.answer(ask, answer, message);
      const results = await turn;
      return { ask, results, wentOn: host.requests.length - requestsBefore > 1 };
    }
    const shown = ({ ask: { permission, patterns, always } }) => ({ permission, patterns, always });
    const path = version === 1 ? "filePath" : "path";

    const input = { [path]: join(directory, "a.txt"), oldString: "one", newString: "two" };
    const nativeEdit = await askOf({ tool: "edit", input }, "reject");
    const caught = script(`await edit("a.txt", "one", "two").catch(() => {}); await write(tmp + "/x", "")`);
    const ownEdit = await askOf(caught, "reject");
    expect(shown(ownEdit)).toEqual(shown(nativeEdit));
    const drawn = ({ ask: { metadata } }) => parsePatch(metadata.files?.[0].patch ?? metadata.diff)[0].hunks;
    expect(drawn(ownEdit)).toEqual(drawn(nativeEdit));
    expect(ownEdit.ask.metadata.filepath).toBe(join(directory, "a.txt"));
    expect([ownEdit.wentOn, nativeEdit.wentOn]).toEqual([false, false]);
    expect(text(directory, "a.txt")).toBe("one\n");

    const command = "git status -s | head -1";
    const tool = version === 1 ? "bash" : "shell";
    const nativeCommand = await askOf({ tool, input: { command, description: "status" } }, "once");
    expect(shown(await askOf(script(`await bash("${command}")`), "once"))).toEqual(shown(nativeCommand));

    const far = join(outside, "c.txt");
    const nativeRead = await askOf({ tool: "read", input: { [path]: far } }, "once");
    const ownRead = await askOf(script(`return await read("${far}")`), "once");
    expect(shown(ownRead)).toEqual(shown(nativeRead));
    expect(ownRead.results.at(-1)).toBe("[Return Value] far");

    const corrected = await askOf(caught, "reject", "Use three.");
    expect(corrected.wentOn).toBe(true);
    expect(corrected.results.at(-1)).toContain("Use three.");

    const both = await askOf(
      script(`await Promise.all(["a.txt", "b.txt"].map((f) => edit(f, "one", "two")))`),
      "always",
    );
    expect(both.ask.patterns.slice(-2)).toEqual(["a.txt", "b.txt"]);
    expect(drawn(both).flatMap(({ lines }) => lines)).toEqual([
      ...[" ━━ a.txt", "-one", "+two"],
      ...[" ━━ b.txt", "-one", "+two"],
      " ━━ asked for: a.txt, b.txt",
    ]);
    expect(text(directory, "b.txt")).toBe("two\n");
    expect(await host.turn(session, script(`void (await edit("a.txt", "two", "six"))`))).toEqual([
      expect.stringMatching(/^\[Changes\] M a\.txt \+1 -1 \(run \w+\)$/),
    ]);
  });

  test("30 edits in turn and then a command give one prompt, and a refusal leaves none", async (context) => {
    needs(context, program, "bwrap");
    const names = Array.from({ length: 30 }, (_, n) => `f${n}.txt`);
    const directory = repository(Object.fromEntries(names.map((name) => [name, "one\n"])));
    const before = tree(directory);
    const host = await openOpenCode({ version, directory, config: { permission: { edit: "ask" } } });
    const session = await host.newSession("thirty");
    const code = `
      for (const name of ${JSON.stringify(names)}) await edit(name, "one", "two");
      return (await bash("grep -l two *.txt | wc -l")).stdout`;
    // A second prompt would go unanswered, and its turn would never end.
    async function answerOnce(...answer) {
      const turn = host.turn(session, script(code));
      const ask = await host.nextAsk(session);
      expect(tree(directory)).toEqual(before);
      await host.answer(ask, ...answer);
      return { ask, result: (await turn).at(-1) };
    }

    const refused = await answerOnce("reject", "Not now.");
    expect(refused.result).toContain("Not now.");
    expect(tree(directory)).toEqual(before);

    const { ask, result } = await answerOnce("once");
    expect(result).toMatch(/^\[Return Value\]\s30\b/);
    // This is where each version's terminal takes the title from.
    expect(version === 1 ? ask.metadata.filepath : ask.patterns[0]).toBe("30 files");
    expect(ask.patterns.slice(-30)).toEqual(names);
    const lines = parsePatch(ask.metadata.diff)[0].hunks.flatMap((hunk) => hunk.lines);
    expect(lines.slice(0, 3)).toEqual([" ━━ f0.txt", "-one", "+two"]);
    expect(lines.filter((line) => line === "+two")).toHaveLength(30);
  });

  test("with exclusive, pending edits are formatted once they have been agreed to", async (context) => {
    needs(context, program, "bwrap");
    const directory = repository();
    const formatter = { loud: { command: ["sed", "-i", "s/two/TWO/", "$FILE"], extensions: [".txt"] } };
    const config = { permission: { edit: "ask" }, formatter };
    const host = await openOpenCode({ version, directory, config, options: { exclusive: true } });
    const session = await host.newSession("format");
    const turn = host.turn(session, script(`await write("a.txt", "two"); await write("b.txt", "two")`));
    await host.answer(await host.nextAsk(session), "once");
    await turn;
    expect([text(directory, "a.txt"), text(directory, "b.txt")]).toEqual(["TWO", "TWO"]);
  });

  test("a prompt for several files is shown though the rules deny all other names", async (context) => {
    needs(context, program, "bwrap");
    const directory = repository();
    const permission = { edit: { "*": "deny", "*.md": "ask" } };
    const host = await openOpenCode({ version, directory, config: { permission } });
    const session = await host.newSession("narrow");
    const turn = host.turn(session, script(`await write("a.md", ""); await write("b.md", "")`));
    await host.answer(await host.nextAsk(session), "once");
    await turn;
    expect(Object.keys(tree(directory))).toEqual(["a.md", "b.md"]);
  });

  test("a rule that asks for the tool itself is asked once, before the script runs", async (context) => {
    needs(context, program, "bwrap");
    const directory = folder();
    const host = await openOpenCode({ version, directory, config: { permission: { code_mode: "ask" } } });
    const session = await host.newSession("careful");
    for (const [answer, files] of [
      ["reject", []],
      ["once", ["a.txt"]],
    ]) {
      const turn = host.turn(session, script(`await write("a.txt", "")`));
      const ask = await host.nextAsk(session);
      await host.answer(ask, answer);
      await turn;
      expect([ask.permission, Object.keys(tree(directory))]).toEqual(["code_mode", files]);
    }
  });

  test("a rule that asks about ./keep/* brings a prompt for keep/a", async (context) => {
    needs(context, program, "bwrap");
    const directory = repository();
    const host = await openOpenCode({ version, directory, config: { permission: { edit: { "./keep/*": "ask" } } } });
    const session = await host.newSession("careful");
    const turn = host.turn(session, script(`await write("keep/a", "")`));
    await host.answer(await host.nextAsk(session), "reject");
    await turn;
    expect(tree(directory)).toEqual({});
  });

  test("a rule that denies the tool itself takes it away", async (context) => {
    needs(context, program);
    const config = { permission: { code_mode: "deny" } };
    const { requests } = await runOpenCode({ version, directory: folder(), config });
    expect(requests[0].tools.map((tool) => tool.function.name)).not.toContain("code_mode");
  });

  test("a session's own rules hold", async (context) => {
    needs(context, program);
    const host = await openOpenCode({ version, directory: repository() });
    const session = await host.newSession("strict", [{ permission: "bash", pattern: "ls *", action: "deny" }]);
    const [result] = await host.turn(session, script(`await bash("ls")`));
    expect(result).toContain('"ls" is denied by the rule');
  });
});

test("in OpenCode 1 a call's input has the prompt's subject, only while it is open", {
  timeout: 180_000,
}, async (context) => {
  needs(context, "opencode1", "bwrap");
  const host = await openOpenCode({ version: 1, directory: folder(), config: { permission: { bash: "ask" } } });
  const session = await host.newSession("subject");
  const code = `await bash("echo " + 6 * 7)`;
  const turn = host.turn(session, script(code));
  const ask = await host.nextAsk(session);
  expect(await host.inputs(session)).toEqual([{ code, command: "echo 42" }]);
  await host.answer(ask, "once");
  await turn;
  expect(await host.inputs(session)).toEqual([{ code }]);
});
