import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { cli, needs } from "../support/machine.js";
import { folder, put, text } from "../support/project.js";
import { openTmux } from "../support/tmux.js";

test("at a terminal, undo shows the run and its files, and Enter leaves them", { tags: ["slow"] }, async (context) => {
  needs(context, "tmux");
  const directory = folder({ "a.txt": "one\n" });
  runCli(["run", "--session", "other-chat", "-e", `await write("a.txt", "two\\n")`], { cwd: directory });
  put(process.env.HOME, { "tmp/.keep": "" });
  const command = ["sh", "-c", '"$0" "$1" undo; "$0" "$1" undo; read _', process.execPath, cli];
  const env = { HOME: process.env.HOME, PATH: process.env.PATH };
  const terminal = await openTmux({ command, directory, env, columns: 120, rows: 24 });
  onTestFinished(terminal.close);

  expect(await terminal.waitFor("[y/N]")).toMatch(/other-chat.*M a\.txt \+1 -1.*Undo this run\?/s);
  await terminal.press("Enter");
  await terminal.waitFor(/Nothing was undone.*\[y\/N\]/s);
  expect(text(directory, "a.txt")).toBe("two\n");
  await terminal.press("y", "Enter");
  await terminal.waitFor("1 file restored");
  expect(text(directory, "a.txt")).toBe("one\n");
});
