import { once } from "node:events";
import { execa } from "execa";
import { expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { cli } from "../support/machine.js";
import { folder, put } from "../support/project.js";

test.for([
  [
    ["a.ts", "--", "A", "b c", "--json", "", "--"],
    ["A", "b c", "--json", "", "--"],
  ],
  [["-e", "inputs", "--", "a.ts"], ["a.ts"]],
  [["-", "--", "A"], ["A"]],
  [["--", "a.ts"], []],
])("run %j gives the script these inputs: %j", { tags: ["slow"] }, ([args, inputs]) => {
  const { stdout } = runCli(["run", "--raw", ...args], { cwd: folder({ "a.ts": "inputs" }), input: "inputs" });
  expect(JSON.parse(stdout)).toEqual(inputs);
});

test.for([
  [["a.ts", "A"], "go after --"],
  [["a.ts", "-e", "1", "--", "A"], "not both"],
  [["--raw", "--json", "a.ts"], "cannot be used with"],
  [["--raw", "-e", ""], "the script is empty"],
])("run %j exits 2 and says why", ([args, message]) => {
  const outcome = runCli(["run", ...args], { cwd: folder({ "a.ts": "1" }) });
  expect(outcome).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("--raw prints long logs and a long value whole, and the rest on standard error", () => {
  const code =
    'console.log("x".repeat(600_000)); await write("a", ""); await bash("exit 3"); return "a\\tb\\r\\n".repeat(5_000)';
  const { stdout, stderr, status } = runCli(["run", "--raw", "-e", code], { cwd: folder() });
  expect([status, stdout === `${"x".repeat(600_000)}\n${"a\tb\r\n".repeat(5_000)}`]).toEqual([0, true]);
  expect(stderr).toMatch(/\[Note\] `exit 3` exited.*\[Changes\] A a/s);
});

test("--raw prints any value but a string as JSON", () => {
  const code = "({ absent: undefined, day: new Date(0), id: 2n ** 60n, seen: new Set([1]) })";
  const { stdout } = runCli(["run", "--raw", "-e", code], { cwd: folder() });
  expect(JSON.parse(stdout)).toEqual({ day: "1970-01-01T00:00:00.000Z", id: "1152921504606846976", seen: [1] });
});

test("--raw exits 1 when the value is too large to print whole", { tags: ["slow"] }, async () => {
  const argv = [cli, "run", "--raw", "-e", '"x".repeat(34e6)'];
  const { exitCode, stdout, stderr } = await execa(process.execPath, argv, { cwd: folder(), reject: false });
  expect([exitCode, stdout.length, stderr]).toEqual([1, 2 ** 25, expect.stringContaining("only its start is kept")]);
});

test("--raw prints a log before the script ends, and a failure on standard error", { tags: ["slow"] }, async () => {
  const cwd = folder();
  const code =
    'console.log("first"); while (!(await exists("go"))) await new Promise((go) => setTimeout(go, 20)); throw new Error("no")';
  const running = execa(process.execPath, [cli, "run", "--raw", "-e", code], { cwd, reject: false });
  await once(running.stdout, "data");
  put(cwd, { go: "" });
  const stderr = expect.stringMatching(/\[Execution Error\] no.*\[Debug Hint\]/s);
  expect(await running).toMatchObject({ exitCode: 1, stdout: "first", stderr });
});
