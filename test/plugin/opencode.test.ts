import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import glob from "fast-glob";
import { describe, expect, test } from "vitest";
import { descendants, processes, uniqueSleep } from "../support/fixtures.js";
import { waitUntil } from "../support/interleave.js";
import { needs, packageRoot } from "../support/machine.js";
import { script } from "../support/model.js";
import { runOpenCode } from "../support/opencode.js";
import { folder, repository, text, tree } from "../support/project.js";
import { openOpenCode, until } from "../support/session.js";
import { pixel, referenceServer } from "../support/tools.js";

test("what OpenCode loads at its start is small, and leaves the engine for later", () => {
  expect(statSync(join(packageRoot, "dist/server.js")).size).toBeLessThan(60_000);
  expect(text(packageRoot, "dist/server.js")).not.toMatch(/^import .* from "(?!node:)/m);
  // OpenCode 2 would parse that file, and all that it imports.
  expect(text(packageRoot, "dist/server.js")).not.toMatch(/import\("\.[^"]*"\)/);
});

describe.for([1, 2])("OpenCode %i", { tags: ["slow"], timeout: 180_000 }, (version) => {
  const program = `opencode${version}`;

  test("survives a script that exhausts its memory, and keeps state from the call before", async (context) => {
    needs(context, program);
    const directory = repository({ "a.txt": "one\n" });
    const { exitCode, results, calls, requests } = await runOpenCode({
      version,
      directory,
      replies: [
        script(`await edit("a.txt", "one", "two"); await bash("true"); state.seen = new Map([["n", 1n]]);`),
        script(
          `console.log("filling"); const all = []; while (all.length < 100) all.push(Buffer.alloc(1e7, 1)); for (;;);`,
          {
            maxMemoryDeltaMb: 100,
          },
        ),
        script(`return state.seen.get("n") + 1n`),
      ],
    });
    expect(exitCode).toBe(0);
    expect(text(directory, "a.txt")).toBe("two\n");
    expect(results[0]).toContain("[Changes] M a.txt +1 -1");
    expect(results[1]).toMatch(/^filling\n\[Execution Error\].*memory budget of 100 MB/);
    expect(results[2]).toBe("[Return Value] 2n");
    expect(version === 1 ? calls[0].metadata : calls[0].metadata.metadata).toMatchObject({
      status: "ok",
      diffs: [{ path: "a.txt", diff: expect.stringContaining("-one\n+two") }],
      commands: [{ command: "true", exitCode: 0 }],
    });

    const definition = requests[0].tools.find((tool) => tool.function.name === "code_mode");
    expect(JSON.stringify(definition).length).toBeLessThan(6_000);
    expect(definition.function.parameters).toMatchObject({
      required: ["code"],
      properties: { inputs: { items: { type: "string" } }, timeout: { description: "Milliseconds, default 60000" } },
    });
  });

  test("starts the first run's processes while the model thinks, and leaves nothing behind", async (context) => {
    needs(context, program);
    const directory = repository({ "a.txt": "one" });
    const before = tree(directory);
    let hostPid = 0;
    const pidsOf = (name) =>
      descendants(hostPid)
        .filter(({ command }) => name.test(command) && !/^\S*bwrap /.test(command))
        .map(({ pid }) => pid);
    const ours = () => [/runner\.cjs/, /writer\.cjs|code-mode-writer/, /esbuild/].map(pidsOf);
    const seen = [];
    async function think() {
      await waitUntil("the engine is warm", () => ours().every((pids) => pids.length > 0));
      seen.push(ours());
      return script(`read("a.txt")`);
    }
    function answer() {
      seen.push(ours());
      return "done";
    }
    const { exitCode, results } = await runOpenCode({
      version,
      directory,
      // Under this rule a runner is not shown the project, so one that was started for other rules would not serve.
      config: { permission: { bash: "deny" } },
      replies: [think, answer],
      onStart: (child) => (hostPid = child.pid),
    });
    expect([exitCode, results]).toEqual([0, ["[Return Value] one"]]);
    expect(seen[1]).toEqual(seen[0]);
    expect(tree(directory)).toEqual(before);
    await waitUntil("they have gone", () => !processes().some(({ pid }) => seen[0].flat().includes(pid)));
  });

  test("a later process resumes the session's state", async (context) => {
    needs(context, program);
    const directory = folder();
    const { home, sessionID } = await runOpenCode({ version, directory, replies: [script("state.n = 7")] });
    const args = ["--session", sessionID];
    const { results } = await runOpenCode({ version, directory, home, args, replies: [script("return state.n")] });
    expect(results.at(-1)).toBe("[Return Value] 7");
  });

  test("options apply, and a bad call gets a clear answer", async (context) => {
    needs(context, program);
    const { results } = await runOpenCode({
      version,
      directory: folder(),
      options: { timeout: 1_500, maxOutputLines: 10 },
      replies: [
        script("for (;;);"),
        script("for (let n = 0; n < 500; n++) console.log(n)", { timeout: 30_000 }),
        script("return 1", { timeout: -1 }),
        script(""),
        script("return inputs", { inputs: ["`${a}`"], timeout: 30_000, description: null, maxOutputLines: null }),
      ],
    });
    expect(results[0]).toContain("stopped after 1500 ms");
    expect(results[1].split("\n")).toHaveLength(10);
    expect(results[2]).toContain("timeout must be more than 0");
    expect(results[3]).toContain("the script is empty");
    expect(results[4]).toContain("`${a}`");
  });

  test.for([
    [{ timeuot: 5 }, 'unknown option "timeuot"'],
    [{ permission: { edit: "deny" } }, 'takes no "permission" option'],
  ])("the options %j are refused", async ([options, message], context) => {
    needs(context, program);
    const { results } = await runOpenCode({ version, directory: folder(), options, replies: [script("return 1")] });
    expect(results[0].replaceAll('\\"', '"')).toContain(message);
  });

  test("offers and loads the skill, shows an image, and lends its MCP servers under its rules", async (context) => {
    needs(context, program);
    const directory = folder({ "dot.png": pixel, "served/a.txt": "from the server" });
    // OpenCode 2's own connection offers the project as a root, which the server takes in place of its folder.
    const path = version === 1 ? "a.txt" : "served/a.txt";
    const { results, requests } = await runOpenCode({
      version,
      directory,
      config: {
        mcp: { files: { ...referenceServer("."), cwd: "served" }, off: { ...referenceServer("."), enabled: false } },
        permission: { files_write_file: "deny" },
      },
      replies: [
        { tool: "skill", input: version === 1 ? { name: "code-mode" } : { id: "code-mode" } },
        script(`return (await tools.files.read_text_file({ path: "${path}" })).content`),
        script(`await tools.files.write_file({ path: "a.txt", content: "" })`),
        script(`await image("dot.png")`),
      ],
    });
    expect(JSON.stringify(requests[0])).toContain("Recipes for code_mode.");
    expect(results[0]).toContain("Move a function to another module");
    const { description } = requests[0].tools.find((tool) => tool.function.name === "code_mode").function;
    expect(description).toMatch(/Servers: files$/);
    expect(results[1]).toBe("[Return Value] from the server");
    expect(results[2]).toContain('files_write_file "*" is denied');
    expect(JSON.stringify(requests.at(-1).messages)).toContain(`data:image/png;base64,${pixel.toString("base64")}`);
  });

  test("a service outlives its turn, and ends with a failed turn, its session, or OpenCode", async (context) => {
    needs(context, program);
    const host = await openOpenCode({ version, directory: folder() });
    const endings = [(id) => host.turn(id, { httpStatus: 400 }), host.remove, () => host.close("SIGKILL")];
    for (const end of endings) {
      const [sleep, session] = [uniqueSleep(), await host.newSession("serving")];
      await host.turn(session, script(`await scripts.service.start({ command: "${sleep.command}" })`));
      await until(sleep.running).toBe(1);
      await end(session);
      await expect.poll(sleep.running, { timeout: 20_000 }).toBe(0);
    }
  });

  test("cancel ends a run's commands, and deleting a session erases its state", async (context) => {
    needs(context, program);
    const host = await openOpenCode({ version, directory: folder() });
    const [session, other] = [await host.newSession("one"), await host.newSession("two")];
    const [scratch] = await host.turn(session, script("state.n = 1; console.log(tmp)"));
    expect(await host.turn(other, script("state.kept = true; return typeof state.n"))).toEqual([
      "[Return Value] undefined",
    ]);

    const sleep = uniqueSleep();
    const events = await host.watch();
    const turn = host.turn(session, script(`await bash("${sleep.command}")`));
    await until(sleep.running).toBe(1);
    // Version 1 drops what a plugin's tool reports while it runs.
    if (version === 2) await until(events).toContain(`"progress":"bash(\\"${sleep.command}`);
    await host.cancel(session);
    await turn;
    await expect.poll(sleep.running, { timeout: 20_000 }).toBe(0);
    expect((await host.turn(session, script("return state.n"))).at(-1)).toBe("[Return Value] 1");

    const saved = () => glob.sync("**/state/*", { cwd: join(host.home, ".local/state/opencode-code-mode") }).length;
    expect(saved()).toBe(2);
    await host.remove(session);
    await until(() => [saved(), existsSync(scratch)]).toEqual([1, false]);
    expect(await host.turn(other, script("return state.kept"))).toEqual(["[Return Value] true"]);
  });
});
