import { join } from "node:path";
import { expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { commandWaits, runUntilWaiting } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { runOpenCode } from "../support/opencode.js";
import { folder, repository, text } from "../support/project.js";

test.for([1, 2])(
  "what the tools of OpenCode %i write during a command is not that command's change",
  { timeout: 180_000 },
  async (version, context) => {
    needs(context, `opencode${version}`);
    const env = { XDG_STATE_HOME: folder() };
    setEnv(env);
    const host = open(repository({ both: "one\ntwo\n", failed: "old\n" }));
    const code = `await bash("sed -i s/one/ONE/ both; ${commandWaits}; echo new > failed")`;
    const waiting = await runUntilWaiting(host, code, { timeout: 120_000 });
    const on = (name) => ({ [version === 1 ? "filePath" : "path"]: join(host.root, name) });
    const replies = [
      [
        { tool: "edit", input: { ...on("both"), oldString: "two", newString: "TWO" } },
        { tool: "edit", input: { ...on("failed"), oldString: "not there", newString: "x" } },
        { tool: "write", input: { ...on("new/file"), content: "theirs\n" } },
      ],
    ];
    await runOpenCode({ version, directory: host.root, args: ["--auto"], env, replies });
    expect((await waiting.finish()).changes.map(({ path }) => path)).toEqual(["both", "failed"]);
    await host.value("fs.undo()");
    expect(["both", "failed", "new/file"].map((name) => text(host.root, name))).toEqual([
      "one\nTWO\n",
      "old\n",
      "theirs\n",
    ]);
  },
);
