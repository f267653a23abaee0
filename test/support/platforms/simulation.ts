// Without this test, the pass as on macOS could fall back to Linux's ways and still be green.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../fixtures.js";

test("the disk ignores case, and the host, the script and the writer take the macOS branches", async () => {
  const { value, root } = open({});
  expect([process.platform, await value('await write("a", ""); process.platform')]).toEqual(["darwin", "darwin"]);
  expect(existsSync(join(root, "A"))).toBe(true);
  expect(globalThis.startedAsOnMacos).toContainEqual(expect.stringMatching(/writer\.cjs$/));
});
