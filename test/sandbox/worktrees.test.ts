import { cpSync, existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { hasMounts, needs } from "../support/machine.js";
import { folder, git, put, repository } from "../support/project.js";

beforeEach((context) => needs(context, "sandbox"));

const registered = (root) => readdirSync(join(root, ".git/worktrees"));

/** A worktree out of the project's sight, with staged work that has lain there for years. */
function addWorktree(main, name) {
  const path = join(folder(), name);
  git(main, "worktree", "add", "-q", "--detach", path);
  put(path, { staged: name });
  git(path, "add", "staged");
  for (const file of ["index", "gitdir"]) utimesSync(join(main, ".git/worktrees", name, file), 1, 1);
  return path;
}

test.for(["the main worktree", "a linked one"])(
  "git in %s harms no worktree that it cannot see or change",
  async (place) => {
    const main = repository();
    const own = addWorktree(main, "own");
    const [hidden, shown] = [addWorktree(main, "hidden"), addWorktree(main, "shown")];
    const { value } = open(place === "a linked one" ? own : main, { sandbox: { allowRead: [shown] } });
    const commands = {
      "git worktree prune": 0,
      "git gc --prune=now": 0,
      "/usr/bin/git -C / -C $PWD -c alias.tidy='worktree prune' tidy": 0,
      "git worktree remove --force hidden": 128,
      [`git worktree remove --force ${shown}`]: 128,
      [`git worktree add -f --detach ${hidden}`]: 128,
      [`cat ${hidden}/staged`]: 1,
    };
    const script = "const all = []; for (const each of inputs) all.push(await bash(each)); return all";
    const results = await value(script, { inputs: Object.keys(commands) });
    expect(results.map(({ exitCode }) => exitCode)).toEqual(Object.values(commands));
    // Without mounts git finds that the folder is there, and has nothing to say.
    if (hasMounts) expect(results[0].stderr).toContain(`${hidden} is outside the commands' sandbox`);
    expect([own, hidden, shown].map((path) => git(path, "show", ":staged"))).toEqual(["own", "hidden", "shown"]);
  },
);

test("the user's own build of git harms none that is added while a service runs", async () => {
  const prefix = folder();
  cpSync("/usr/bin/git", join(prefix, "bin/git"));
  setEnv({ PATH: `${prefix}/bin:${process.env.PATH}` });
  const main = repository({ ".gitignore": "go\ndone\n.agents" });
  const command = "until test -e go; do sleep 0.02; done; git worktree prune && git gc -q && touch done; sleep 60";
  await open(main).value(`scripts.service.start({ command: ${JSON.stringify(command)} })`);
  const late = addWorktree(main, "late");
  put(main, { go: "" });
  await expect.poll(() => existsSync(join(main, "done"))).toBe(true);
  expect(git(late, "show", ":staged")).toBe("late");
});

test("commands add, use, remove and prune worktrees of their own", async () => {
  const main = repository({ ".gitignore": "trees" });
  addWorktree(main, "hidden");
  const { value } = open(main);
  const run = (command) => value("bash(inputs[0], { check: true })", { inputs: [command] });
  await run(`for each in trees/kept trees/hidden trees/deleted $TMPDIR/deleted-too; do git worktree add -q $each || exit; done
    git -C trees/kept commit -q --allow-empty -m "a worktree commit" && git worktree remove trees/hidden
    rm -r trees/deleted $TMPDIR/deleted-too`);
  expect((await run("git worktree prune -n")).stderr).toMatch(/Removing worktrees\/deleted:/);
  expect(registered(main)).toEqual(["deleted", "deleted-too", "hidden", "kept"]);
  await run("git worktree prune && git clone -q file://$PWD $TMPDIR/clone");
  expect(registered(main)).toEqual(["hidden", "kept"]);
  expect(git(join(main, "trees/kept"), "log", "-1", "--format=%s")).toBe("a worktree commit\n");
  expect((await value('bash("git worktree prune --bogus")')).exitCode).toBe(129);
});
