// One table of rules and effects, put to each real OpenCode through its own tool and through a script.
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { serve } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { newHome, runOpenCode } from "../support/opencode.js";
import { folder, put, repository, text } from "../support/project.js";
import { openOpenCode, until } from "../support/session.js";
import { referenceServer, testServer } from "../support/tools.js";

const quoted = JSON.stringify;
const content = "the content";

/** Each effect as a native call and as a script, with how to tell that it happened. `who` keeps their files apart. */
function effectsIn(version, directory) {
  const path = version === 1 ? "filePath" : "path";
  const shows = (result) => result.includes(content);
  const command = (line, happened = shows) => ({
    native: { tool: version === 1 ? "bash" : "shell", input: { command: line, description: "a row" } },
    code: `return (await bash(${quoted(line)})).stdout`,
    happened,
  });
  return {
    read: (file) => ({
      native: { tool: "read", input: { [path]: file } },
      code: `return await read(${quoted(file)})`,
      happened: shows,
    }),
    write: (file) => ({
      native: { tool: "write", input: { [path]: file, content } },
      code: `await write(${quoted(file)}, "new")`,
      happened: () => existsSync(file),
    }),
    command,
    make: (program, file) => command(`${program} ${file}`, () => existsSync(file)),
    grep: (pattern) => ({
      native: { tool: "grep", input: { pattern, path: directory } },
      code: `return await grep(${quoted(pattern)})`,
      happened: shows,
    }),
    glob: (pattern) => ({
      native: { tool: "glob", input: { pattern } },
      code: `return await glob(${quoted(pattern)})`,
      happened: (result) => result.includes("open.txt"),
    }),
    fetch: (url) => ({
      native: { tool: "webfetch", input: { url, format: "text" } },
      code: `return await (await fetch(${quoted(url)})).text()`,
      happened: shows,
    }),
    tool: (server, name) => ({
      native:
        version === 1
          ? { tool: `${server}_${name}`, input: { path: "open.txt" } }
          : { tool: "execute", input: { code: `return await tools.${server}.${name}({ path: "open.txt" })` } },
      code: `return await tools.${server}.${name}({ path: "open.txt" })`,
      happened: shows,
    }),
  };
}

/** Runs each row `[name, (who) => effect, native verdict, the script's where it differs]` both ways. */
async function expectVerdicts(rows, settings) {
  const pairs = rows.map(([, effect]) => [effect("native"), effect("script")]);
  const calls = pairs.flatMap(([native, scripted]) => [native.native, script(scripted.code)]);
  // Version 2 starts its servers beside the first turn. This waits for them.
  const ran = await runOpenCode({ ...settings, replies: [script('await help("tools")'), calls] });
  const results = ran.results.slice(1);
  expect(results).toHaveLength(calls.length);
  for (const [index, [name, , natively, inScript = natively]] of rows.entries()) {
    const said = results.slice(2 * index, 2 * index + 2);
    const verdicts = pairs[index].map(({ happened }, way) => happened(said[way]));
    expect.soft(verdicts, `${name}: ${said.join("\n---\n")}`).toEqual([natively, inScript]);
    if (!inScript) expect.soft(said[1], name).toMatch(/is denied by|there is no server|left out/);
  }
}

const files = (...names) => Object.fromEntries(names.map((name) => [name, content]));
const denying = (action, ...resources) => resources.map((resource) => ({ action, resource, effect: "deny" }));

describe.for([1, 2])("OpenCode %i", { timeout: 180_000 }, (version) => {
  const program = `opencode${version}`;

  test("a script gets the verdict that the native tool gets", async (context) => {
    needs(context, program, "bwrap");
    const directory = repository({ ...files("open.txt", "ruled.txt", "policed.txt"), "only.md": "the content, alone" });
    put(directory, { "only-ruled.txt": "the content, apart" });
    const outside = folder(files("open/f", "shut/f", "real/f", "policed/f", "named/f"));
    const home = newHome();
    put(home, files("priv/f"));
    symlinkSync(join(outside, "real"), join(outside, "link"));
    symlinkSync(join(outside, "shut"), join(outside, "open/way"));
    const url = await serve((_, response) => response.end(content));
    const { read, write, command, make, grep, glob, fetch, tool } = effectsIn(version, directory);
    const here = (name) => join(directory, name);
    // Version 1 has no policies, and is given none.
    const policed = version === 1;
    const rows = [
      ["a read", () => read(here("open.txt")), true],
      ["a read, by a rule", () => read(here("ruled.txt")), false],
      ["a read, by a policy", () => read(here("policed.txt")), policed],
      ["a write", (who) => write(here(`${who}.txt`)), true],
      ["a write, by a rule", (who) => write(here(`${who}.lock`)), false],
      ["a write, by a policy", (who) => write(here(`${who}.policed`)), policed],
      ["a command", () => command("cat open.txt"), true],
      ["a command, by a rule", () => command("true && head open.txt"), false],
      ["a command, by a policy", (who) => make("true && touch", here(`${who}.touched`)), policed],
      ["a grep", () => grep("the cont"), true],
      ["a grep, by a rule", () => grep("e content"), false],
      ["a grep, by a policy", () => grep("he content"), policed],
      ["a glob", () => glob("*.txt"), true],
      ["a glob, by a rule", () => glob("op*"), false],
      ["a glob, by a policy", () => glob("ope*"), policed],
      ["a fetch", () => fetch(`${url}/open`), true],
      ["a fetch, by a policy", () => fetch(`${url}/policed`), policed],
      ["a tool", () => tool("files", "read_text_file"), true],
      ["a tool, by a rule", () => tool("files", "read_file"), false],
      ["a tool, by a policy", () => tool("other", "read_file"), policed],
      ["a server, by a policy", () => tool("policed", "read_text_file"), policed],
      ["outside", () => read(join(outside, "open/f")), true],
      ["outside, by a rule", () => read(join(outside, "shut/f")), false],
      ["outside, by a rule for a link", () => read(join(outside, "link/f")), false],
      ["outside, by a rule with ~", () => read(join(home, "priv/f")), false],
      ["outside, by a read rule with its full path", () => read(join(outside, "named/f")), version === 1, false],
      ["outside, by a policy", () => read(join(outside, "policed/f")), policed],
      ["a command's folder", () => command(`cd ${outside}/shut && cat f`), false],
      ["a command's allowed argument", (who) => make("mkdir", join(outside, "open", who)), true],
      // The differences, which SECURITY.md names.
      ["a command's argument", (who) => make("mkdir", join(outside, "shut", who)), version === 2, false],
      ["a write, by a rule with ./", (who) => write(here(`${who}.kept`)), true, false],
      ["a link to a denied place", () => read(join(outside, "open/way/f")), true, false],
      ["a command in a wrapper, by a rule", () => command("env head open.txt"), true, false],
      ["a command in a wrapper, by a policy", (who) => make("env touch", here(`${who}.wrapped`)), true, policed],
      ["a grep in a file that a rule hides", () => grep("content, apart"), true, false],
      ["a grep in a file that a policy hides", () => grep("content, alone"), true, policed],
    ];
    const permission = {
      read: { "*ruled.txt": "deny", [`${outside}/named/*`]: "deny" },
      edit: { "*.lock": "deny", "./*.kept": "deny" },
      bash: { "head *": "deny" },
      grep: { "e content": "deny" },
      glob: { "op?": "deny" },
      files_read_file: "deny",
      external_directory: {
        "*": "allow",
        [`${outside}/shut/*`]: "deny",
        [`${outside}/link/*`]: "deny",
        "~/priv/*": "deny",
      },
    };
    const policies = [
      ...denying("tool.use", "read:policed.txt", "read:only.md", "edit:*.policed", "shell:touch *", "grep:he content"),
      ...denying("tool.use", "glob:ope?", "webfetch:*/policed", "other_read_file:*"),
      ...denying("tool.use", `external_directory:${outside}/policed/*`),
      ...denying("mcp.use", "policed"),
    ];
    const mcp = Object.fromEntries(["files", "other", "policed"].map((name) => [name, referenceServer(directory)]));
    const config = { permission, mcp, ...(version === 2 && { policies }) };
    await expectVerdicts(rows, { version, directory, home, config, options: { sandbox: { allowWrite: [outside] } } });
  });

  test("a server's switch is followed, and a person is asked once for its tool", async (context) => {
    needs(context, program);
    const mcp = { on: { ...testServer(), timeout: 90_000 }, off: { ...testServer(), enabled: false } };
    const broken = { type: "local", command: ["false"] };
    const config = { mcp: { ...mcp, broken }, permission: { on_add: "ask" } };
    const host = await openOpenCode({ version, directory: folder(), config });
    const session = await host.newSession("switches");
    const ask = async (code) => (await host.turn(session, script(code)))[0];
    const hello = (server) => ask(`return await tools.${server}["say-hello"]()`);
    expect(await hello("on")).toContain("[Return Value] hello");
    expect(await hello("off")).toContain('there is no server "off"');
    expect(await hello("broken")).toContain('the server "broken" is not available');

    const adding = ask("return (await tools.on.add({ a: 1, b: 2 })).sum");
    await host.answer(await host.nextAsk(session), "once");
    expect(await adding).toContain("[Return Value] 3");
    expect(await ask("await tools.on.fail().catch((error) => console.log(error.code, error.message))")).toMatch(
      /ETOOL .*has expired/,
    );
    expect(await ask("return String((await tools.on.picture())[1].data)")).toContain("GIF89a");

    const pid = /\d+$/.exec(await ask("return await tools.on.pid()"))[0];
    if (version === 2) {
      const [native] = await host.turn(session, { tool: "execute", input: { code: "return await tools.on.pid({})" } });
      expect(native).toContain(pid);
    }
    await host.switchServer("on", false);
    await host.switchServer("off", true);
    expect(await hello("on")).toContain('there is no server "on"');
    expect(await hello("off")).toContain("[Return Value] hello");
    await until(() => existsSync(`/proc/${pid}`)).toBe(false);
    const { description } = host.requests.at(-1).tools.find((tool) => tool.function.name === "code_mode").function;
    if (version === 2) expect(description).toMatch(/Servers: broken, off$/);
  });
});

describe("OpenCode 2", { timeout: 180_000 }, () => {
  test("the plan agent writes its plan, and nothing else", async (context) => {
    needs(context, "opencode2", "bwrap");
    const [directory, home] = [repository(), newHome()];
    put(home, files(".opencode/plan/old.md"));
    const { write } = effectsIn(2, directory);
    const rows = [
      ["its plan", (who) => write(join(home, ".opencode/plan", `${who}.md`)), true],
      ["beside its plans", (who) => write(join(home, ".opencode", `${who}.md`)), false],
      ["the project", (who) => write(join(directory, `${who}.md`)), false],
    ];
    // This home is in /tmp, which a script otherwise knows as its scratch folder.
    const options = { sandbox: { allowWrite: [join(home, ".opencode")] } };
    await expectVerdicts(rows, { version: 2, directory, home, options, args: ["--agent", "plan"] });
  });

  test("a policy for a file holds on every way to read it, also where the shell is denied", async (context) => {
    needs(context, "opencode2", "bwrap");
    const directory = repository({ "secret.json": '"old"', "open.json": '"old"' });
    put(directory, { "secret.json": '"hush"', "open.json": '"fine"' });
    const ways = [
      "read(file)",
      'require("node:fs").readFileSync(file, "utf8")',
      "fs.copy(file, tmp + '/' + file).then(() => read(tmp + '/' + file))",
      "grep(/hush|fine/, { glob: file })",
      "git.diff()",
    ];
    const attempt = (way, file) => script(`const file = "${file}"; return await ${way}`);
    const policies = [
      ...denying("tool.use", "read:secret*", "shell:*"),
      { action: "tool.use", resource: "shell:git *", effect: "allow" },
    ];
    const { results } = await runOpenCode({
      version: 2,
      directory,
      config: { policies },
      replies: [
        ways.map((way) => attempt(way, "secret.json")),
        ways.map((way) => attempt(way, "open.json")),
        script('return (await bash("git status -s")).stdout'),
        script('return require("node:fs").openSync("open.json")'),
      ],
    });
    for (const [index, way] of ways.entries()) {
      expect.soft(results[index], way).toMatch(/denied by the host: Blocked by|(left|leaves) out .*secret.json/);
      expect.soft(results[index], way).not.toMatch(/"hush/);
      expect.soft(results[ways.length + index], way).toContain("fine");
    }
    expect(results.at(-2)).toContain("M open.json");
    // The project is not mounted for an agent that could not `cat` its files.
    expect(results.at(-1)).toContain("Only the host can reach that path.");
  });

  test("another plugin's permission hook can deny an effect, or have a person asked", async (context) => {
    needs(context, "opencode2", "bwrap");
    const guard = `export default { id: "guard", async setup(host) {
      await host.permission.hook("evaluate", (event) => {
        if (event.resources.includes("never.txt")) Object.assign(event, { effect: "deny", message: "Not that one" });
        if (event.resources.includes("maybe.txt")) event.effect = "ask";
      });
    } };`;
    const directory = repository({ ".opencode/plugins/guard.js": guard });
    const host = await openOpenCode({ version: 2, directory });
    const session = await host.newSession("guarded");
    const [denied] = await host.turn(session, script('await write("never.txt", "x")'));
    expect(denied).toContain('edit "never.txt" is denied by the host: Not that one');
    const turn = host.turn(session, script('await write("maybe.txt", "x")'));
    const ask = await host.nextAsk(session);
    expect([ask.patterns, ask.metadata.diff]).toEqual([["maybe.txt"], expect.stringContaining("+x")]);
    await host.answer(ask, "once");
    await turn;
    expect(text(directory, "maybe.txt")).toBe("x");
  });

  test("a policy can deny the tool itself", async (context) => {
    needs(context, "opencode2");
    const config = { policies: denying("tool.use", "code_mode:*") };
    const { results } = await runOpenCode({ version: 2, directory: folder(), config, replies: [script("return 42")] });
    expect(results[0]).toContain("Blocked by configuration policy");
  });
});
