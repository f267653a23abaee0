import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { needs, packageRoot } from "../support/machine.js";
import { folder, repository, text } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const manual = text(packageRoot, "docs/JOBS.md");

test("the examples of docs/JOBS.md work, in order, in one session", async (context) => {
  needs(context, "bwrap");
  const files = { "index.js": 'module.exports = (text) => ({ "2s": 2000, "1m": 60000 })[text]' };
  await startRegistry([{ name: "ms", version: "2.1.3", files }]);
  const { value, root } = open(
    repository({
      "config.json": '{ "retries": 1 }',
      "package.json": JSON.stringify({ scripts: { test: "grep -q 3 config.json" } }),
    }),
  );
  const results = [];
  for (const [, code] of manual.matchAll(/```ts\n(.*?)```/gs)) results.push(await value(code));
  expect(results).toEqual(["local: 2000", "60000\n", expect.anything(), "hello", true]);
  expect(text(root, "config.json")).toContain("3");
});

test("the manual's pattern keeps Vitest out of a sandbox's copy of the tests", async () => {
  const root = folder({ "a.test.js": "", ".agents/jobs/j/sandboxes/s/sandbox/a.test.js": "" });
  const [, pattern] = /Exclude `(.*?)`/.exec(manual);
  const args = [join(packageRoot, "node_modules/vitest/vitest.mjs"), "list", "--filesOnly", "--exclude", pattern];
  expect((await promisify(execFile)(process.execPath, args, { cwd: root })).stdout.trim()).toBe("a.test.js");
});
