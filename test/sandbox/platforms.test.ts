// The parts of macOS and Windows support that can run anywhere. Those systems themselves are untested.
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { powerShellWord } from "../../src/policy/shell-words.js";
import { describeTool } from "../../src/runtime/description.js";
import { couldNotStart } from "../../src/runtime/runner/node/start-failure.js";
import { findProgram } from "../../src/sandbox/machine.js";
import { chooseShell, shellArgv } from "../../src/sandbox/shell.js";
import { mergedEnvironment } from "../../src/sandbox/spawner/environment.js";
import { folder } from "../support/project.js";

test.for([
  ["linux", { bash: "/bin/bash" }, "/bin/bash", undefined],
  ["linux", { "/bin/bash": "/bin/bash" }, "/bin/bash", undefined],
  ["linux", {}, "/bin/sh", "POSIX sh"],
  ["darwin", { bash: "/bin/bash" }, "/bin/bash", "Bash 3.2"],
  ["darwin", { bash: "/opt/homebrew/bin/bash" }, "/opt/homebrew/bin/bash", undefined],
  ["win32", { pwsh: "C:\\pwsh.exe", bash: "C:\\bash.exe" }, "C:\\pwsh.exe", "PowerShell 7"],
  ["win32", {}, expect.stringMatching(/^C:.Windows.System32.*powershell\.exe$/i), "Windows PowerShell 5.1"],
])("on %s with %j, commands run in %s and the description says so", ([system, programs, path, named]) => {
  const shell = chooseShell(system, (name) => programs[name]);
  const description = describeTool([], { system, shell: shell.name });
  expect(shellArgv("true", shell)[0]).toEqual(path);
  expect(/^bash\(\) and \$ run ([^,]+)/m.exec(description)?.[1]).toBe(named);
  expect(description).toContain("scripts.install");
  for (const word of ["scripts.service", "sandbox"]) expect(description.includes(word), word).toBe(system === "linux");
});

test("on Windows a command's variable replaces one that differs only in case", () => {
  expect(mergedEnvironment({ PATH: "a", X: "1" }, { Path: "b" }, "win32")).toEqual({ Path: "b", X: "1" });
  expect(mergedEnvironment({ PATH: "a" }, { Path: "b" }, "darwin")).toEqual({ PATH: "a", Path: "b" });
});

test("a missing program is told from a failing one in the words of each system's shell", () => {
  for (const speaker of ["/usr/bin/bash: line 1: ", "/bin/bash: ", "/bin/sh: 1: ", "env: ", "env: ‘"])
    expect(couldNotStart("tsc", `${speaker}tsc: not found`), speaker).toBe(true);
  expect(couldNotStart("make", "/bin/sh: 1: tsc: not found")).toBe(false);
  expect(couldNotStart("npm", "sh: 1: npm-run-all: not found")).toBe(false);
});

const words = ["plain", "-v", "a b", "it's", "‘q’", "@a", "a,b", "-a.b", "-a:b", "1kb", "007", ".5", "$x;`", "é中"];

test("PowerShell gets plain words bare, and all others quoted", () => {
  expect(words.filter((word) => powerShellWord(word) === word)).toEqual(["plain", "-v"]);
  expect(powerShellWord("it's")).toBe("'it''s'");
});

test("a real PowerShell passes on words as they are, and exit codes", { tags: ["slow"] }, ({ skip }) => {
  const path = findProgram("pwsh");
  if (!path) skip("pwsh is not installed");
  const home = folder();
  const run = (command) => {
    const [program, ...args] = shellArgv(command, { path, name: "PowerShell 7" });
    const env = { PATH: process.env.PATH, HOME: home, POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
    return spawnSync(program, args, { encoding: "utf8", cwd: home, env });
  };
  const printed = run(`/usr/bin/printf '%s\\n' ${words.map(powerShellWord).join(" ")} # a comment`);
  expect(printed).toMatchObject({ status: 0, stdout: `${words.join("\n")}\n` });
  expect(run("sh -c 'exit 3'").status).toBe(3);
  expect(run("Get-Item missing").status).toBe(1);
  expect(run("sh -c 'exit 3'; 'went on'").status).toBe(0);
});
