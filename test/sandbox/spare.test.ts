// A sandbox that was started ahead serves a run only if one that was started now would be the same.
import { existsSync, mkdirSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { descendants, open, processes, setEnv } from "../support/fixtures.js";
import { waitUntil } from "../support/interleave.js";
import { folder, put, text } from "../support/project.js";

const spawners = () => descendants().filter(({ command }) => /^code-mode-spawner/.test(command));
const isAlive = (pid) => processes().some((found) => found.pid === pid);
const printed = (host, command, options = {}) => host.value(`(await bash(${JSON.stringify(command)})).stdout`, options);

async function withSpare(options = {}, command = "true") {
  const host = open({ a: "one" }, { ...options, sandbox: { mode: "required", ...options.sandbox } });
  await printed(host, command);
  await waitUntil("a spare has started", () => spawners().length === 1);
  return { ...host, spare: spawners()[0].pid };
}

test("the next run takes the spare, in which nothing has run, and ends it", async () => {
  const host = await withSpare({}, "touch /dev/shm/left");
  const namespace = readlinkSync(`/proc/${host.spare}/ns/pid`);
  expect(await printed(host, "readlink /proc/self/ns/pid; ls /dev/shm")).toBe(`${namespace}\n`);
  expect(isAlive(host.spare)).toBe(false);
});

test("a variable that was set since is seen", async () => {
  const host = await withSpare();
  setEnv({ SET_LATER: "yes" });
  expect(await printed(host, "echo $SET_LATER")).toBe("yes\n");
  await waitUntil("the spare has gone", () => !isAlive(host.spare));
});

test("another session has its own scratch folder", async () => {
  const host = await withSpare({}, "touch /tmp/mine");
  expect(await printed(host, "test -e /tmp/mine || echo none", { sessionID: "other" })).toBe("none\n");
});

test("a folder that was replaced since is seen as it is now", async () => {
  const shown = folder({ b: "old" });
  const host = await withSpare({ sandbox: { allowRead: [shown] } });
  renameSync(shown, join(folder(), "moved"));
  put(shown, { b: "new" });
  expect(await printed(host, `cat ${shown}/b`)).toBe("new");
});

test.for(["made", "made anew"])("a folder of secrets that was %s since is hidden", async (how) => {
  const home = folder({ plain: "plain" });
  setEnv({ HOME: home });
  if (how === "made anew") mkdirSync(join(home, ".ssh"));
  const host = await withSpare({ sandbox: { allowRead: [home] } });
  rmSync(join(home, ".ssh"), { recursive: true, force: true });
  put(home, { ".ssh/key": "secret" });
  expect(await printed(host, "cat ~/plain ~/.ssh/key")).toBe("plain");
});

test("rules that no longer allow edits make the project read-only", async () => {
  const permission = { edit: "allow", bash: "allow" };
  const host = await withSpare({ permission });
  permission.edit = "deny";
  await printed(host, "echo two > a");
  expect(text(host.root, "a")).toBe("one");
});

test("a spare that has died is replaced", async () => {
  const host = await withSpare();
  const outer = descendants().find(({ pid }) => descendants(pid).some((inner) => inner.pid === host.spare));
  process.kill(host.spare, "SIGKILL");
  await waitUntil("its sandbox has been reaped", () => !existsSync(`/proc/${outer.pid}`));
  expect(await printed(host, "echo hi")).toBe("hi\n");
});

test("it ends with its session", async () => {
  const host = await withSpare();
  await host.endSession("default");
  expect(isAlive(host.spare)).toBe(false);
});

test.for([0, 95, 105, 120, 300])("nothing is left by a dispose %i ms after a run", async (ms) => {
  const host = open({ a: "one" });
  await printed(host, "true");
  await delay(ms);
  await host.dispose();
  expect(descendants()).toEqual([]);
  await delay(200);
  expect(descendants()).toEqual([]);
});
