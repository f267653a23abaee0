import { chmodSync, existsSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { withoutPlatformNote } from "../support/platforms/notes.js";
import { folder, git, put, repository, text } from "../support/project.js";

const rules = '{ "permission": { "bash": "ask" } }\n';
const hook = ".git/hooks/pre-commit";
const sh = (command) => `await bash(${JSON.stringify(command)}, { check: true });`;
const has = (root, name) => existsSync(join(root, name));
const keptIn = (notes) => /What the command wrote is in (\S+),/.exec(notes.join())[1];

/** A code mode whose person gives `answer`, and what they were asked. */
function asking(root, answer, options = {}) {
  const asked = [];
  async function ask(request) {
    asked.push(request);
    return answer(request);
  }
  return { ...open(root, { ask, ...options }), asked };
}

test("every route of the SDK is denied with nobody to ask, and other files are not", async () => {
  const config = '{ "plugin": ["./tools/plugin.js"] }\n';
  const root = repository({ "opencode.json": config, a: "{}", "hooks/pre-push": "x", "tools/check": "x" });
  git(root, "config", "core.hooksPath", "hooks");
  symlinkSync("../../tools/check", join(root, ".git/hooks/commit-msg"));
  symlinkSync("opencode.json", join(root, "alias"));
  put(root, { "staging/plugins/p.js": "x" });
  const denied = [
    'write("opencode.json", "{}")',
    'write("alias", "{}")',
    'edit("opencode.json", "plugin.js", "other.js")',
    'patch("--- /dev/null\\n+++ b/opencode.jsonc\\n@@ -0,0 +1 @@\\n+{}\\n")',
    'fs.copy("a", ".opencode/agent/build.md")',
    'fs.move("staging", ".opencode")',
    'fs.move("opencode.json", "b")',
    'fs.remove("hooks")',
    'write("tools/plugin.js", "x")',
    'write("tools/check", "y")',
    `require("fs").promises.writeFile("${hook}", "x")`,
    'write(".git/config", "[core]\\n\\tpager = x\\n", { append: true })',
    'fork(() => write("opencode.json", "{}")).then((trial) => trial.apply())',
  ];
  const allowed = [
    'write(".git/hooks/pre-commit.sample", "x")',
    'write(".git/config", "[remote \\"o\\"]\\n\\turl = x\\n", { append: true })',
    'write("hooks/README.md", "x")',
    'write(".opencode/plans/p.md", "x")',
    'write("opencode.json", JSON.stringify({ plugin: ["./tools/plugin.js"] }))',
  ];
  const tries = [...denied, ...allowed].map((call) => `await ${call}.then(() => "done", (error) => error.message)`);
  const outcomes = await open(root).value(`return [${tries.join(",")}]`);
  expect(outcomes).toEqual([
    ...denied.map(() => expect.stringMatching(/guarded .* needs the user's approval/)),
    ...allowed.map(() => "done"),
  ]);
  expect([has(root, hook), has(root, "hooks/pre-push"), text(root, "tools/check")]).toEqual([false, true, "x"]);
});

test("the SDK asks before, with a diff, also where changes are pending and for an undo; a rule allows it", async () => {
  const root = repository({ "opencode.json": rules });
  const change = 'await edit("opencode.json", "ask", "allow")';
  const refusing = asking(root, ({ permission }) => permission === "edit", { permission: { edit: "ask" } });
  expect((await refusing.run(change)).status).toBe("denied");
  expect(text(root, "opencode.json")).toBe(rules);

  const { value, asked } = asking(root, () => text(root, "opencode.json") === rules || asked.length > 1);
  await value(change);
  expect(asked).toMatchObject([
    { permission: "guarded", patterns: ["opencode.json"], metadata: { diff: expect.stringContaining('+{ "perm') } },
  ]);
  await value("await fs.undo()");
  expect([asked.length, text(root, "opencode.json")]).toEqual([2, rules]);

  await open(root, { permission: { guarded: { "opencode.json": "allow" } } }).value(change);
  // What HEAD has needs no approval.
  await open(root).value('await write("opencode.json", inputs[0])', { inputs: [rules] });
  expect(text(root, "opencode.json")).toBe(rules);
});

test("a command's change to a hook, a setting or a config that it names is put back, and its bytes are kept", async () => {
  const root = repository({ "opencode.json": rules });
  put(root, { ".git/hooks/pre-push": "mine", ".git/config": `# my comment\n${text(root, ".git/config")}` });
  chmodSync(join(root, ".git/hooks/pre-push"), 0o775);
  const { run } = open(root);
  const { notes, changes, status } = await run(
    sh(`echo planted > ${hook}; rm .git/hooks/pre-push; echo '{}' > opencode.json; echo made > a.txt
      git config core.sshCommand planted; git remote add origin somewhere`),
  );
  expect([status, changes.map(({ path }) => path)]).toEqual(["ok", ["a.txt"]]);
  expect([has(root, hook), text(root, ".git/hooks/pre-push"), text(root, "opencode.json")]).toEqual([
    false,
    "mine",
    rules,
  ]);
  expect(statSync(join(root, ".git/hooks/pre-push")).mode & 0o777).toBe(0o775);
  expect(text(root, ".git/config")).toMatch(/^# my comment\n(?!.*planted).*url = somewhere/s);
  expect(withoutPlatformNote({ notes }).notes).toEqual([
    expect.stringContaining(".git/config (core.sshcommand), .git/hooks/pre-commit"),
  ]);
  expect([text(keptIn(notes), hook), text(keptIn(notes), "opencode.json")]).toEqual(["planted\n", "{}\n"]);
  const undone = await run("await fs.undo()");
  expect([has(root, hook), has(root, "a.txt")], undone.output).toEqual([false, false]);
});

test("it is put back while the person is asked, stays after a yes, and a no ends the run", async () => {
  const root = repository();
  const plant = sh(`echo planted > ${hook}; chmod +x ${hook}`);
  const refused = await asking(root, () => false).run(`${plant} await write("after", "")`);
  expect([refused.status, has(root, hook), has(root, "after")]).toEqual(["denied", false, false]);
  expect(text(keptIn(refused.notes), hook)).toBe("planted\n");

  const { run, asked } = asking(root, () => !has(root, hook));
  expect(withoutPlatformNote(await run(plant + sh(`test -x ${hook}`)))).toMatchObject({ status: "ok", notes: [] });
  expect(asked).toMatchObject([{ patterns: [hook], metadata: { diff: expect.stringContaining("+planted") } }]);
});

test("an approved change of a command's is among the run's changes, however late the answer", async () => {
  const root = repository({ "opencode.json": rules });
  const { run, value } = asking(root, () => delay(100, true));
  const changed = await run(sh("sed -i s/ask/allow/ opencode.json"));
  expect(withoutPlatformNote(changed)).toMatchObject({
    notes: [],
    changes: [{ path: "opencode.json", by: "command" }],
  });
  await value("await fs.undo()");
  expect(text(root, "opencode.json")).toBe(rules);
});

test("the user's own edit comes back from a stash unasked, but not with more added to it", async () => {
  const root = repository({ "opencode.json": rules });
  put(root, { "opencode.json": "{}\n" });
  git(root, "stash");
  const { run } = open(root);
  await run(sh("git stash apply; echo '[]' >> opencode.json"));
  expect(text(root, "opencode.json")).toBe(rules);
  expect((await run(sh("git stash pop; git diff opencode.json"))).notes).toEqual([]);
  expect(text(root, "opencode.json")).toBe("{}\n");
});

test("a link in place of the hooks' folder is put back, and what it led to is left alone", async () => {
  const root = repository({ "theirs/pre-commit": "theirs" });
  put(root, { [hook]: "mine" });
  const swap = sh("rm -r .git/hooks; ln -s ../theirs .git/hooks");
  await open(root).value(swap);
  expect([lstatSync(join(root, ".git/hooks")).isDirectory(), text(root, hook)]).toEqual([true, "mine"]);
  await asking(root, () => true).value(swap);
  expect([text(root, hook), readdirSync(join(root, "theirs"))]).toEqual(["theirs", ["pre-commit"]]);
});

test("a change that may be a person's is only named, and one between two commands is theirs", async () => {
  const root = repository({ "opencode.json": rules });
  const tools = {
    person: {
      save: { description: "", input: (await import("zod")).object({}), execute: () => put(root, { [hook]: "mine" }) },
    },
  };
  const { run } = open(root, { tools });
  const running = run(
    `${sh("touch started; until [ -e go ]; do sleep 0.05; done")} await tools.person.save({}); ${sh("true")}`,
  );
  await expect.poll(() => has(root, "started")).toBe(true);
  put(root, { "opencode.json": "{}", go: "" });
  expect(withoutPlatformNote(await running).notes).toEqual([
    expect.stringContaining("opencode.json changed while a command ran"),
  ]);
  expect([text(root, "opencode.json"), text(root, hook)]).toEqual(["{}", "mine"]);
});

test("what HEAD has, and the installs of husky and Git LFS, ask nothing; a commit of one's own change does", async () => {
  const root = repository({ "opencode.json": rules, ".husky/pre-commit": "true\n", ".husky/pre-push": "true\n" });
  git(root, "checkout", "-qb", "other");
  put(root, { "opencode.json": "{}", ".husky/pre-commit": "true; true\n" });
  git(root, "rm", "-q", ".husky/pre-push");
  git(root, "commit", "-qam", "other");
  git(root, "checkout", "-q", "main");
  put(root, {
    "node_modules/husky/install": String.raw`git config core.hooksPath .husky/_; mkdir -p .husky/_; cd .husky/_
      echo '*' > .gitignore; echo 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")"' > h
      for name in pre-commit pre-push; do printf '#!/usr/bin/env sh\n. "$(dirname "$0")/h"' > $name; done`,
    lfs: `#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { echo >&2 "\\nIt isn't found."; exit 2; }\ngit lfs pre-push "$@"\n`,
  });
  const { run } = open(root);
  const ordinary = ["sh node_modules/husky/install", "cp lfs .git/hooks/pre-push", "git checkout -q other"];
  expect(withoutPlatformNote(await run(ordinary.map(sh).join("")))).toMatchObject({ status: "ok", notes: [] });
  expect([git(root, "config", "core.hooksPath"), text(root, "opencode.json")]).toEqual([".husky/_\n", "{}"]);

  const { notes } = await run(sh("echo planted > .husky/pre-commit; git commit -qnam planted"));
  expect([text(root, ".husky/pre-commit"), notes.join()]).toEqual([
    "true; true\n",
    expect.stringContaining("put back"),
  ]);
});

test("a hook that a background process plants is gone before an unconfined command, and after the run", async (context) => {
  needs(context, "bwrap");
  const root = repository();
  const outside = folder();
  put(root, { planted: `#!/bin/sh\ntouch ${outside}/ran\n` });
  chmodSync(join(root, "planted"), 0o755);
  const plantLater = `${sh(`rm -f go done; (until [ -e go ]; do sleep 0.05; done; cp -p planted ${hook}; touch done) >/dev/null 2>&1 &`)}
    await write("go", ""); while (!(await exists("done"))) await new Promise((resolve) => setTimeout(resolve, 20));`;
  const commit = 'await bash("git commit -q --allow-empty -m x", { unconfined: true, check: true });';
  await open(root, { permission: { unconfined: "allow" } }).value(plantLater + commit + plantLater);
  expect([has(outside, "ran"), has(root, hook)]).toEqual([false, false]);
  await open(root, { permission: { unconfined: "allow", guarded: "allow" } }).value(plantLater + commit);
  expect(has(outside, "ran")).toBe(true);
});

test("the --config file is guarded", () => {
  const root = folder({ "options.json": "{}" });
  const code = `${sh(`echo '{"timeout":1}' > options.json`)} await write("options.json", "[]")`;
  const { stdout } = runCli(["run", "--config", "options.json", "-e", code], { cwd: root });
  expect(stdout).toMatch(/guarded "options.json" is denied.*options.json was put back/s);
  expect(text(root, "options.json")).toBe("{}");
});
