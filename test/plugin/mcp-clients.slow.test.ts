// The manual's own snippets, in the real clients.
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { needs, programs } from "../support/machine.js";
import { setUpCodex, setUpGemini } from "../support/mcp-clients.js";
import { git, repository, text } from "../support/project.js";
import { openTmux } from "../support/tmux.js";

const scripts = [
  `await edit("a.txt", "one", "two"); return read("a.txt")`,
  String.raw`for (let n = 0; n < 140; n++) console.log(crypto.randomUUID(), '"é\t'.repeat(150)); await write("b.txt", "")`,
];

function expectResults(directory, [short, long]) {
  expect(text(directory, "a.txt")).toBe("two");
  expect(short).toContain("[Return Value] two");
  // The only cut is ours, which names the file that has the rest.
  expect(long.match(/truncated|too large/gi)).toEqual(["truncated"]);
  expect(long).toMatch(/all is in .*\[Changes\] A b\.txt/s);
}

const run = (program, args, cwd, env) =>
  execa(process.execPath, [program, ...args], { cwd, env, extendEnv: false, stdin: "ignore", timeout: 100_000 });

test("Codex lists the tool, runs a script, and cuts no result", { timeout: 120_000 }, async (context) => {
  needs(context, "codex");
  const directory = repository({ "a.txt": "one" });
  const { env, requests, results } = await setUpCodex(directory, scripts);
  await run(programs.codex, ["exec", "go"], directory, env);
  expect(JSON.stringify(requests[0].tools)).toContain("Run one TypeScript script");
  expectResults(directory, results());
});

test("Gemini CLI lists the tool, runs a script, and cuts no result", { timeout: 120_000 }, async (context) => {
  needs(context, "gemini");
  const directory = repository({ "a.txt": "one" });
  const { env, requests, results } = await setUpGemini(scripts);
  await run(programs.gemini, ["--model", "gemini-2.5-pro", "--yolo", "--prompt", "go"], directory, env);
  expect(JSON.stringify(requests[0].tools)).toContain("Run one TypeScript script");
  expectResults(directory, results());
});

test("Codex shows the question beside a long diff, and Enter changes no file", {
  timeout: 180_000,
}, async (context) => {
  needs(context, "codex", "tmux");
  const files = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`src/file${n}.txt`, "one\n".repeat(20)]));
  const directory = repository(files);
  const calls = [`await replace("one", "two")`, `await write("src/file0.txt", "two")`];
  const { env, results } = await setUpCodex(directory, calls, { permission: { edit: "ask" } });
  const command = [process.execPath, programs.codex, "--no-daemon", "go"];
  const terminal = await openTmux({ command, directory, env, columns: 80, rows: 24 });
  onTestFinished(terminal.close);

  const screen = await terminal.waitFor(/Refuse.*Allow once.*Always/s);
  expect(screen).toMatch(/Let the script change 30 files\?.*src\/file0\.txt/s);
  await terminal.press("Enter");
  await terminal.waitFor(/change 1 file\?.*Allow once/s);
  expect(results()[0]).toContain("refused");
  expect(git(directory, "status", "--short")).toBe("");

  await terminal.press("Down", "Enter");
  await terminal.waitFor("All done.");
  expect(text(directory, "src/file0.txt")).toBe("two");
});
