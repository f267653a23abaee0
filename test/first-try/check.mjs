// Sets a task up, and judges what was done about it.
//
// A task has an `id`, a `tree`, a `prompt` and these, all optional but `expected`:
//   setup(project)            adds to the tree; what it returns is passed on as `facts`
//   git: false                leaves the folder outside git; otherwise it is committed, unless `setup` did that
//   expected(project, facts)  `{ value, changes }`, worked out before the run; `changes` maps a path to its new
//                             content or to null, and every other file must stay as it is
//   anyOrder: true            lists in the value may come in any order
//   commits: true             the task may change git's refs and index
//   verify(project, context)  throws if something that is not a file or the value is wrong
//   executable                new files that must be executable
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Project } from "./project.mjs";
import { trees } from "./trees.mjs";

export const promptOf = (task) => `${trees[task.tree].about} ${task.prompt.replace(/\n +/g, " ")}`;

function canonical(value, anyOrder) {
  if (value === null || typeof value !== "object") return value;
  if (!Array.isArray(value)) {
    const keys = Object.keys(value).sort();
    return Object.fromEntries(keys.map((key) => [key, canonical(value[key], anyOrder)]));
  }
  const items = Array.from(value, (item) => canonical(item, anyOrder));
  return anyOrder ? items.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1)) : items;
}

const snapshot = (project) =>
  new Map(project.files().map((name) => [name, { bytes: project.bytes(name), runs: project.isExecutable(name) }]));

const gitState = (project) =>
  project.has(".git") ? [project.git("show-ref", "--head"), project.git("ls-files", "--stage")].join("\n") : "";

function difference(wanted, found) {
  if (!wanted) return "should not exist";
  if (!found) return "is missing";
  if (wanted.runs !== found.runs) return "has the wrong mode";
  if (wanted.bytes.equals(found.bytes)) return undefined;
  let at = 0;
  while (wanted.bytes[at] === found.bytes[at]) at++;
  const near = ({ bytes }) => JSON.stringify(bytes.toString("latin1", Math.max(0, at - 20), at + 40));
  return `differs at byte ${at}: wanted ${near(wanted)}, found ${near(found)}`;
}

function compareFiles(wanted, found) {
  const faults = [...new Set([...wanted.keys(), ...found.keys()])].flatMap((name) => {
    const fault = difference(wanted.get(name), found.get(name));
    return fault ? `${name} ${fault}` : [];
  });
  assert.ok(faults.length === 0, `${faults.length} wrong files:\n${faults.slice(0, 5).join("\n")}`);
}

/** A fresh copy of the task. `complaint(value, context)` resolves to what is wrong, or to undefined. */
export async function prepare(task, parent = tmpdir()) {
  const project = new Project(realpathSync(mkdtempSync(join(parent, "task-"))));
  trees[task.tree].plant(project);
  const facts = await task.setup?.(project);
  if (task.git !== false && !project.has(".git")) project.commit();

  const expected = await task.expected(project, facts);
  const gitBefore = gitState(project);
  const wanted = snapshot(project);
  for (const [name, content] of Object.entries(expected.changes ?? {})) {
    const runs = wanted.get(name)?.runs ?? task.executable?.includes(name) ?? false;
    if (content === null) wanted.delete(name);
    else wanted.set(name, { bytes: Buffer.from(content), runs });
  }

  return {
    project,
    async complaint(value, context) {
      try {
        compareFiles(wanted, snapshot(project));
        assert.ok(task.commits || gitState(project) === gitBefore, "git's refs or index changed");
        await task.verify?.(project, { ...context, facts, value });
        if ("value" in expected) {
          assert.deepEqual(canonical(value, task.anyOrder), canonical(expected.value, task.anyOrder));
        }
      } catch (error) {
        return error.message;
      }
    },
    remove() {
      project.close();
      rmSync(project.root, { recursive: true, force: true });
    },
  };
}
