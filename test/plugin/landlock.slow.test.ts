import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasMounts, needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { newHome, runOpenCode } from "../support/opencode.js";
import { put, repository, text } from "../support/project.js";

test.skipIf(hasMounts).for([1, 2])(
  "OpenCode %i confines with Landlock where user namespaces are refused",
  { timeout: 180_000 },
  async (version, context) => {
    needs(context, `opencode${version}`);
    const [home, directory] = [newHome(), repository({ a: "found" })];
    put(home, { note: "hunter2" });
    const command = `echo made > b; head ${home}/note 2>&1; echo > ${home}/planted`;
    const code = `return [await grep("found"), (await bash("${command}")).stdout]`;
    const { results } = await runOpenCode({ version, home, directory, replies: [script(code), "done"] });
    expect(results.join()).toMatch(/a:1: found.*Permission denied/s);
    expect(results.join()).not.toMatch(/hunter2|runs are unconfined/);
    expect([text(directory, "b"), existsSync(join(home, "planted"))]).toEqual(["made\n", false]);
  },
);
