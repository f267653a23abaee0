import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openSdk } from "../support/fixtures.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";
import { openWith, optionsFor, usualKind, usualKinds } from "./kinds.js";

/** A run that is not confined needs the shell's permission itself. */
const noCommands = { "*": "deny", code_mode: "allow" };
const narrowShell = { ...noCommands, "sh check.sh": "allow", "cat *": "allow" };
const project = () => repository({ ".gitignore": "ignored\n", "check.sh": "echo old\n", a: "a\n", "b.lock": "b\n" });

function asking(context, permission, answer = () => true) {
  const asked = [];
  const ask = async (request) => asked.push(request) && answer(request);
  return { ...openWith(context, usualKind, project(), { permission, ask }), asked };
}

describe.for(usualKinds)("%s", (kind) => {
  test("an agent that may run anything and edit nothing can experiment, and cannot apply", async (context) => {
    const { run, value, root } = openWith(context, kind, project(), { permission: { edit: "deny" } });
    const before = [tree(root), git(root, "for-each-ref")];
    const tried = await value(`
      state.trial = await fork(async () => { await write("check.sh", "echo new"); return bash("git commit -qam x && sh check.sh"); });
      return state.trial.value.stdout`);
    expect(tried).toBe("new\n");
    expect((await run("await (await fork.open(state.trial.id)).apply()")).error.code).toBe("DENIED");
    const onlyCommits = await run(`await (await fork(() => bash("git commit --allow-empty -m x"))).apply()`);
    expect(onlyCommits.output).toContain("its commits could not be brought over");
    expect([tree(root), git(root, "for-each-ref")]).toEqual(before);
  });

  test("under a narrower shell rule a denied edit is refused in the fork, before an allowed command can run it", async (context) => {
    const permission = { edit: { "*.sh": "deny" }, bash: narrowShell };
    const { value } = openWith(context, kind, project(), { permission });
    const body = `async () => [
      await write("check.sh", "echo new").catch((error) => error.code),
      await fs.move("a", "check.sh").catch((error) => error.code),
      await write("a", "allowed").then(() => "made"),
      (await bash("sh check.sh")).stdout + (await bash("cat a")).stdout,
    ]`;
    expect(await value(`(await fork(${body})).value`)).toEqual(["DENIED", "DENIED", "made", "old\nallowed"]);
  });

  test("read rules hold in a fork, for its files, its searches and its diff", async (context) => {
    const root = project();
    put(root, { "key.secret": "needle hidden\n", open: "needle open\n" });
    symlinkSync("key.secret", join(root, "alias"));
    const { run } = openWith(context, kind, root, { permission: { read: { "*.secret": "deny" } } });
    const { result, output } = await run(`
      const code = (error) => error.code;
      const trial = await fork(async () => {
        await bash("echo more | tee -a key.secret open");
        const refused = [read("key.secret"), read("alias"), fs.copy("key.secret", "c"), fs.move("key.secret", "m")];
        return [await Promise.all(refused.map((call) => call.catch(code))), (await grep("needle")).map(({ file }) => file)];
      });
      return [...trial.value, await trial.diff()];`);
    expect(result, output).toEqual([Array(4).fill("DENIED"), ["open"], expect.stringContaining("+more")]);
    expect(output).not.toContain("hidden");
    expect(output).toMatch(/diff leaves out .*key.secret/);
  });
});

test("apply passes the gate for what a command changed, and one denied file stops all of it", async (context) => {
  const { run, value, root } = openWith(context, usualKind, project(), { permission: { edit: { "*.lock": "deny" } } });
  const before = tree(root);
  const { error } = await run(`await (await fork(() => bash("echo new | tee a b.lock"))).apply()`);
  expect([error.code, tree(root)]).toEqual(["DENIED", before]);
  await value(`await (await fork.open((await fork.list())[0])).apply({ paths: ["a"] })`);
  expect(text(root, "a")).toBe("new\n");
});

test("a link that leads out of the fork does not carry an unjudged edit with it", async (context) => {
  const outside = folder({ file: "mine" });
  const options = { permission: { edit: "deny", external_directory: "allow" }, sandbox: { allowRead: [outside] } };
  const { run } = openWith(context, usualKind, project(), options);
  const { error } = await run(
    `await fork(async () => { await bash("ln -s ${outside} out"); await write("out/file", "x"); })`,
  );
  expect([error.code, text(outside, "file")]).toEqual(["UNSUPPORTED", "mine"]);
});

describe("where edit asks", () => {
  const thirty = `for (let n = 0; n < 30; n++) await write("f" + n, "new\\n");`;

  test("and any command may run, only apply asks, once, with the number of files and their diff", async (context) => {
    const { value, asked, root } = asking(context, { edit: "ask" });
    await value(`await (await fork(async () => { ${thirty} await bash("echo command > a"); })).apply()`);
    expect(asked).toMatchObject([{ metadata: { title: "31 files", diff: expect.stringContaining("+command") } }]);
    expect(text(root, "f29")).toBe("new\n");
  });

  test("under a narrower shell rule, a fork's edits share one prompt before its first command", async (context) => {
    const { value, asked } = asking(context, { edit: "ask", bash: narrowShell });
    await value(
      `state.id = (await fork(async () => { ${thirty} await write("ignored", "unseen"); await grep("new"); })).id`,
    );
    expect(asked).toEqual([]);
    await value(`const trial = await fork.open(state.id); await trial.bash("cat f0"); await trial.bash("cat f1")`);
    expect(asked).toMatchObject([{ metadata: { title: "31 files in a fork" } }]);
    expect(asked[0].metadata.diff).toMatch(/^--- .*f0\n.*\+unseen/s);
  });

  test("no command runs on edits that were refused, in that run or a later one", async (context) => {
    const { run, value, asked } = asking(context, { edit: "ask", bash: narrowShell }, () => false);
    await value(`state.id = (await fork(() => write("check.sh", "echo new"))).id`);
    for (const attempt of [1, 2]) {
      const refused = await run(`(await fork.open(state.id)).bash("sh check.sh")`);
      expect([refused.status, refused.commands, asked.length]).toEqual(["denied", [], attempt]);
    }
  });

  test("an edit is asked about first while a process is left in the fork, and so is one to .git", async (context) => {
    const { value, asked } = asking(context, { edit: "ask", bash: { ...noCommands, "sleep *": "allow" } });
    await value(`await fork(async () => { await bash("sleep 30 >/dev/null 2>&1 &"); await write("a", "new"); })`);
    await value(`await fork(() => write(".git/description", "new"))`);
    expect(asked.map(({ patterns }) => patterns)).toEqual([["a"], [".git/description"]]);
  });

  test("the run's pending changes are made before a fork begins, so that it has them", async (context) => {
    const { value, asked } = asking(context, { edit: "ask" });
    expect(await value(`await write("a", "held"); return (await fork(() => read("a"))).value`)).toBe("held");
    expect(asked).toHaveLength(1);
  });

  test("with nobody to ask, a narrower shell rule refuses the edit at its call", async (context) => {
    const root = project();
    const sdk = openSdk(root, { ...optionsFor(context, usualKind), permission: { edit: "ask", bash: narrowShell } });
    await expect(sdk.fork(() => sdk.write("new", ""))).rejects.toMatchObject({ code: "DENIED" });
    expect(existsSync(join(root, "new"))).toBe(false);
  });
});
