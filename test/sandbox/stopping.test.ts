// A command that is stopped gets SIGTERM and a moment to clean up, and SIGKILL only after that.
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open, uniqueSleep } from "../support/fixtures.js";
import { confinedMode, needs } from "../support/machine.js";
import { put, repository, text } from "../support/project.js";

describe.for([confinedMode, "off"])("with the sandbox %s", (mode) => {
  const start = (context, files) => {
    if (mode !== "off") needs(context, "sandbox");
    return open(files, { sandbox: { mode } });
  };

  test("a run that is stopped during git commit leaves no lock", async (context) => {
    const root = repository({ a: "1" });
    put(root, { a: "2", ".git/hooks/pre-commit": "#!/bin/sh\ntouch in-hook; sleep 45\n" });
    chmodSync(join(root, ".git/hooks/pre-commit"), 0o755);
    const stop = new AbortController();
    const running = start(context, root).run('await bash("git commit -am second; true")', { signal: stop.signal });
    await expect.poll(() => existsSync(join(root, "in-hook"))).toBe(true);
    expect(existsSync(join(root, ".git/index.lock"))).toBe(true);
    stop.abort();
    expect((await running).status).toBe("aborted");
    expect(existsSync(join(root, ".git/index.lock"))).toBe(false);
  });

  test("a command's timeout waits for a clean-up under its shell, and ends what ignores it", async (context) => {
    const stubborn = uniqueSleep();
    const { value } = start(context, {
      "tidy.sh": "trap 'sleep 0.1; echo tidied > log; exit' TERM; sleep 45 & wait",
      "stubborn.sh": `trap '' TERM; ${stubborn.command}`,
    });
    const script = `
      const { timedOut } = await bash("sh stubborn.sh & sh tidy.sh; true", { timeout: 1500 });
      return [timedOut, await read("log")]`;
    expect(await value(script)).toEqual([true, "tidied\n"]);
    expect(stubborn.running()).toBe(0);
  });

  test("what a run leaves in the background may clean up too", async (context) => {
    const { value, root } = start(context, {
      "server.sh": "trap 'echo tidied > log; exit' TERM; touch $TMPDIR/up; sleep 45 & wait",
    });
    await value('await bash("sh server.sh >/dev/null & until [ -e $TMPDIR/up ]; do sleep 0.01; done")');
    expect(text(root, "log")).toBe("tidied\n");
  });
});
