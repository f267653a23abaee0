import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { descendants, processes, uniqueSleep } from "../support/fixtures.js";
import { cli, library, needs, programs, runtimes } from "../support/machine.js";
import { folder } from "../support/project.js";

const program = fileURLToPath(new URL("survival.program.mjs", import.meta.url));
const modes = ["required", "off"];

function runtimeFor(context, runtime, mode) {
  needs(context, ...(runtime === "bun" ? ["bun"] : []), ...(mode === "required" ? ["bwrap"] : []));
  return programs[runtime] ?? process.execPath;
}

describe.for(runtimes)("on $runtime", ({ runtime, tags }) => {
  test.for(modes)(
    "with the sandbox %s, the host and other sessions survive any script",
    { tags: ["slow"], timeout: 150_000 },
    async (mode, context) => {
      const { stdout } = await execa(runtimeFor(context, runtime, mode), [program, folder(), mode]);
      const ended = (status) => ({ status, logs: ["before"], left: 0 });
      expect(JSON.parse(stdout)).toEqual({
        outcomes: {
          "busy loop": ended("timeout"),
          "microtask loop": ended("timeout"),
          "growing Buffers": ended("memory"),
          "growing Map": ended("memory"),
          abort: ended("aborted"),
          crash: ended("error"),
        },
        line: 3,
        next: [2, "", "finished"],
        bystander: "unharmed",
        children: [],
      });
    },
  );

  test.for(modes)(
    "with the sandbox %s, no process outlives a host that gets SIGKILL",
    { tags },
    async (mode, context) => {
      const sleep = uniqueSleep();
      const root = folder({ "config.json": JSON.stringify({ sandbox: { mode } }) });
      const code = `await bash("setsid ${sleep.command} & ${sleep.command} &"); for (const end = Date.now() + 30000; Date.now() < end; );`;
      const host = execa(runtimeFor(context, runtime, mode), [cli, "run", "--config", "config.json", "-e", code], {
        cwd: root,
        reject: false,
        stdio: "ignore",
      });
      await expect.poll(sleep.running, { timeout: 30_000 }).toBe(2);
      const started = new Set(descendants(host.pid).map(({ pid }) => pid));
      host.kill("SIGKILL");
      await expect
        .poll(() => processes().filter(({ pid, command }) => started.has(pid) || command === sleep.command), {
          // Well short of the 30 s after which the first of them would end by itself.
          timeout: 10_000,
        })
        .toEqual([]);
    },
  );

  test("an idle instance does not keep a program alive", { tags }, async (context) => {
    const code = `
    const { createCodeMode, createSdk } = await import(${JSON.stringify(library)});
    const { result } = await createCodeMode({ directory: "." }).run('(await bash("echo 1")).stdout');
    console.log(result + (await createSdk({ directory: "." }).bash("echo 2")).stdout);`;
    const root = folder({ "main.mjs": code });
    expect((await execa(runtimeFor(context, runtime), ["main.mjs"], { cwd: root, timeout: 40_000 })).stdout).toBe(
      "1\n2\n",
    );
  });
});
