import { execa } from "execa";
import { expect, test } from "vitest";
import { needs, packageRoot } from "./support/machine.js";

test("every part of the benchmark runs at a tiny size, and each of its runs gives the right result", {
  timeout: 400_000,
}, async (context) => {
  needs(context, "bwrap", "bun", "opencode1");
  const { stdout } = await execa(process.execPath, ["bench/run.mjs", "--tiny", "all"], { cwd: packageRoot });
  expect(stdout.match(/^\| -/gm)).toHaveLength(9);
  expect(stdout).toMatch(/Node \| +Bun/);
  expect(stdout).not.toMatch(/NaN|undefined/);
});
