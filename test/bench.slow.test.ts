import { execa } from "execa";
import { expect, test } from "vitest";
import { needs, packageRoot } from "./support/machine.js";
import { folder, put } from "./support/project.js";

const bench = (...args) => execa(process.execPath, ["bench/run.mjs", "--tiny", ...args], { cwd: packageRoot });

test.for([
  { args: ["turns", "--ignored", "10"], heading: /OpenCode 1 \| +OpenCode 2/, rows: 10 },
  { args: ["start", "--opencode", "2"], heading: /This plugin/, rows: 1 },
  { args: ["stalls"], heading: /Node \| +Bun/, rows: 7 },
  { args: ["scale"], heading: /Node \| +Bun/, rows: 8 },
  { args: ["soak"], heading: /Node \| +Bun/, rows: 4 },
])("the benchmark's $args.0 part runs at a tiny size", { timeout: 300_000 }, async (part, context) => {
  needs(context, "bwrap", "bun", "opencode1", "opencode2");
  const { stdout } = await bench(...part.args);
  const [heading, _rule, ...rows] = stdout.match(/^\|.*/gm);
  expect(heading).toMatch(part.heading);
  expect(rows).toHaveLength(part.rows);
  expect(stdout).not.toMatch(/NaN|Infinity|undefined/);
});

test("a turn whose call fails is not timed", async (context) => {
  needs(context, "bun", "opencode2");
  const withoutTool = folder();
  put(withoutTool, { "package.json": "{}", "dist/index.js": "" });
  const failure = await bench("--package", withoutTool, "--opencode", "2", "--rows", "first").catch((error) => error);
  expect(failure.exitCode).toBe(1);
  expect(failure.stderr).toContain("The result lacks 4096 src/d0/f0.ts");
  expect(failure.stdout).not.toContain("|");
});
