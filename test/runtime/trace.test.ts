// CODE_MODE_DEBUG names a file that explains a run afterwards, and that is safe to send to someone.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { folder, put, text } from "../support/project.js";

/** A project whose runs are traced. `linesOf` gives the trace's lines for one event, each of which must be JSON. */
function traced(files = {}, options = {}) {
  const [root, state, outside] = [folder(files), folder(), folder({ "options.json": JSON.stringify(options) })];
  function run(code, variables = {}) {
    const env = { ...process.env, XDG_STATE_HOME: state, CODE_MODE_DEBUG: join(outside, "trace"), ...variables };
    const args = ["run", "--json", "--config", join(outside, "options.json"), "-e", code];
    return JSON.parse(runCli(args, { cwd: root, env }).stdout);
  }
  const trace = () => text(outside, "trace");
  const linesOf = (event) =>
    trace()
      .trimEnd()
      .split("\n")
      .filter((line) => JSON.parse(line).event === event);
  return { root, state, outside, run, trace, linesOf };
}

const naming = (lines, word) => lines.filter((line) => line.includes(word));

test("each operation gets a line, and later runs add theirs", () => {
  const { run, trace, linesOf } = traced();
  run('await fs.mkdir("one")');
  const first = trace();
  expect(naming(linesOf("operation"), "mkdir")).toHaveLength(1);
  run('await fs.mkdir("two"); await fs.mkdir("three"); await fs.move("three", "four")');
  expect(trace().startsWith(first)).toBe(true);
  expect(naming(linesOf("operation"), "mkdir")).toHaveLength(3);
  expect(naming(linesOf("operation"), "move")).toHaveLength(1);
});

test("each permission decision gets a line, whether it allows or denies", () => {
  const { run, linesOf } = traced({}, { permission: { edit: { "*": "allow", "locked.txt": "deny" } } });
  expect(run('await write("free.txt", ""); await write("locked.txt", "")').status).toBe("denied");
  expect(naming(linesOf("permission"), "free.txt").join()).toMatch(/allow/);
  expect(naming(linesOf("permission"), "locked.txt").join()).toMatch(/deny|denied/);
});

test("each process that is started gets a line", () => {
  const { run, linesOf } = traced();
  run('await bash("true")');
  const forOne = linesOf("process").length;
  expect(forOne).toBeGreaterThan(0);
  run('await bash("true"); await bash("true"); await bash("true")');
  expect(linesOf("process").length - forOne).toBeGreaterThan(forOne);
});

test("an error that the run passes over gets a line", () => {
  const { run, state, linesOf } = traced();
  run('await write("a", "")');
  const before = linesOf("ignored").length;
  const summaries = readdirSync(state, { recursive: true }).filter((name) => /runs\/[^/]+\.json$/.test(name));
  expect(summaries).toHaveLength(1);
  put(state, { [summaries[0]]: "{ damaged" });
  expect(run("fs.history()").status).toBe("ok");
  expect(naming(linesOf("ignored").slice(before), "JSON")).not.toEqual([]);
});

test("no file's content and no variable's value is in it, even when a call fails", () => {
  const { run, trace, linesOf } = traced({ a: "hush-on-disk\n" });
  const { status } = run(
    `await write("b", "hush-written");
    await edit("a", await read("a"), "hush-edited");
    await edit("a", "hush-edited wrongly", "hush-unused").catch(() => {});
    await bash("cat a b - ; printenv INHERITED GIVEN; cat a >&2; exit 1", { env: { GIVEN: "hush-given" }, input: "hush-input" });
    await fs.transaction(() => bash("cat a; exit 1")).catch(() => {});
    await grep(/h.sh/);`,
    { INHERITED: "hush-inherited" },
  );
  expect(status).toBe("ok");
  expect(run("fs.undo()").status).toBe("ok");
  for (const event of ["operation", "permission", "process"]) expect(linesOf(event)).not.toEqual([]);
  expect(trace()).not.toContain("hush-");
});

test("nothing is written without the variable, and a file that cannot be written does not fail the run", () => {
  const { run, root, outside } = traced();
  expect(run('await write("a", "")', { CODE_MODE_DEBUG: undefined }).status).toBe("ok");
  expect([readdirSync(root), readdirSync(outside)]).toEqual([["a"], ["options.json"]]);
  expect(run('await write("b", "")', { CODE_MODE_DEBUG: join(outside, "options.json/trace") }).status).toBe("ok");
});
