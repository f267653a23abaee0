// One call's change is all or none, whichever of the host and its writer is killed in the middle of it.
import { linkSync, readFileSync, statSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { descendants, open, runCli } from "../support/fixtures.js";
import { followOffers, isWriter, numbered, startHost, waitUntil } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { folder, put, text } from "../support/project.js";

const files = numbered("f", 1_500, (n) => `old ${n}\n`);
const names = Object.keys(files);
const replace = 'await replace("old", "fresh")';
const changedIn = (root) => names.filter((name) => text(root, name) !== files[name]);
/** They are changed in the order of their names, so this one is among the first. */
const hasBegun = (root) => () => statSync(join(root, "f100")).size !== files.f100.length;

/** Kills the writer of this process's one host once the change has begun. */
async function killWriter(root) {
  const findWriter = () => descendants().find(isWriter);
  await waitUntil("the writer has started", findWriter);
  const { pid } = findWriter();
  await waitUntil("the change has begun", hasBegun(root));
  process.kill(pid, "SIGKILL");
}

describe.for(["required", "off"])("with the sandbox %s", { timeout: 120_000 }, (mode) => {
  test("recovery takes back a replace in 1,500 files, but for one that a person has changed", async (context) => {
    if (mode === "required") needs(context, "bwrap");
    const root = folder(files);
    const config = join(folder({ config: JSON.stringify({ sandbox: { mode } }) }), "config");
    await startHost(["run", "--config", config, "-e", replace], root).killWhen(hasBegun(root), { withWriter: true });
    const half = changedIn(root);
    expect(half.length).toBeLessThan(names.length);
    put(root, { f0: "a person's\n" });

    const host = open(root, { sandbox: { mode } });
    const { notes } = await host.run("1");
    expect([changedIn(root), text(root, "f0")]).toEqual([["f0"], "a person's\n"]);
    const note = notes.find((each) => each.includes("in the middle of a change"));
    expect(note).toMatch(/has been taken back .*changed since.*: f0\.$/);
    const [again] = await followOffers(host, note, () => changedIn(root).length);
    // The file in hand may have been half-written, and is then kept by its repair.
    expect(half.length - again).toBeOneOf([0, 1]);
  });

  test("if the writer is killed while pending changes land, none was made, as the result says", async (context) => {
    if (mode === "required") needs(context, "bwrap");
    const root = folder(files);
    const { run } = open(root, { sandbox: { mode }, permission: { edit: "ask" }, ask: () => true });
    const [{ output, changes }] = await Promise.all([run(replace), killWriter(root)]);
    expect(output).toContain("None of the pending changes (1500 files) was made");
    expect([changes, changedIn(root)]).toEqual([[], []]);
  });
});

test("recovery takes its lines out of a file that a person has added to", async () => {
  const root = folder(files);
  await startHost(["run", "-e", replace], root).killWhen(hasBegun(root), { withWriter: true });
  put(root, { f0: "fresh 0\nadded\n" });
  const { stdout } = runCli(["history"], { cwd: root });
  expect([changedIn(root), text(root, "f0")], stdout).toEqual([["f0"], "old 0\nadded\n"]);
});

test("a script whose writer is killed in a transaction finds the change taken back, and can go on", async () => {
  const root = folder(files);
  const running = open(root).value(`
    let seen;
    await fs.transaction(async () => {
      await write("f0", "old, and edited");
      const code = await replace("old", "fresh").catch((error) => error.code);
      seen = [code, await read("f0"), await read("f100")];
      throw 0;
    }).catch(() => {});
    return seen;`);
  const [seen] = await Promise.all([running, killWriter(root)]);
  expect([seen, changedIn(root)]).toEqual([["EFAILED", "old, and edited", files.f100], []]);
});

test("if only the host is killed, its writer takes back a fork's apply, and still records the commands' changes", {
  tags: ["slow"],
}, async () => {
  const root = folder({ ...files, notes: "only copy" });
  const script = `await bash("rm notes"); const made = await fork(async () => { ${replace} }); await made.apply()`;
  await startHost(["run", "-e", script], root).killWhen(hasBegun(root));
  expect(changedIn(root)).toEqual([]);
  expect(runCli(["undo"], { cwd: root }).status).toBe(0);
  expect(text(root, "notes")).toBe("only copy");
});

test("a large file with two names, which is written in place, is whole after a kill", { tags: ["slow"] }, async () => {
  const root = folder({ big: "" });
  const [big, size] = [join(root, "big"), 70e6];
  truncateSync(big, size);
  linkSync(big, join(root, "twin"));
  utimesSync(big, 1e9, 1e9);
  const host = startHost(["run", "-e", 'await write("big", Buffer.alloc(2e8, "n"))'], root);
  await host.killWhen(() => statSync(big).mtimeMs !== 1e12, { withWriter: true });
  runCli(["history"], { cwd: root });
  const bytes = readFileSync(join(root, "twin"));
  expect(bytes.equals(bytes.length === size ? Buffer.alloc(size) : Buffer.alloc(2e8, "n"))).toBe(true);
});
