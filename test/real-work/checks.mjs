// What the tasks' checks share. None of it uses the product.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";

/** Gives the program's output, and throws with it if the program fails. */
export function run(project, program, ...args) {
  const env = { ...process.env, PYTHONDONTWRITEBYTECODE: "1" };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: project.root, env, encoding: "utf8" });
  assert.equal(status, 0, `${program} ${args.join(" ")}\n${`${stdout}${stderr}`.slice(-2_000)}`);
  return stdout.trim();
}

export const node = (project, expression) => run(project, process.execPath, "-p", expression);
export const python = (project, program) => run(project, "python3", "-c", program);
export const pythonTests = (project) =>
  run(project, "python3", "-m", "unittest", "discover", "-t", ".", "-s", "simplejson/tests");
export const goTests = (project) => run(project, "go", "test", "-vet=off", "./...");

export const semverWorks = (project) =>
  assert.equal(
    node(
      project,
      'const s = require("./"); [s.satisfies("1.2.3", "^1.0.0"), s.inc("1.2.3", "minor"), s.gt("1.0.0-b", "1.0.0-a")].join()',
    ),
    "true,1.3.0,true",
  );

/** How many lines of the matching files fit the pattern. */
export const linesWith = (project, files, pattern) => project.scan(files, (line) => pattern.test(line)).length;

export function assertNone(project, files, pattern) {
  assert.deepEqual(
    project.scan(files, (line) => pattern.test(line)),
    [],
  );
}

/** Changes one piece of a file, which must be there. */
export function swap(project, name, old, fresh) {
  assert.ok(project.read(name).includes(old), `${name} lacks ${old}`);
  project.put({ [name]: project.read(name).replace(old, () => fresh) });
}
