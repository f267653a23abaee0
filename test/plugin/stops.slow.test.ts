import { existsSync } from "node:fs";
import { join } from "node:path";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { repository } from "../support/project.js";
import { openOpenCode, until } from "../support/session.js";

test.for([1, 2])(
  "after a cancel or a refusal in OpenCode %i, the model is told once what had changed",
  { timeout: 240_000 },
  async (version, context) => {
    needs(context, `opencode${version}`);
    const directory = repository();
    const config = { permission: { bash: { "touch *": "ask" } } };
    const host = await openOpenCode({ version, directory, config, timeout: 240_000 });
    const session = await host.newSession("stopping");
    /** What the model is sent with the person's next message. */
    async function nextRequest(...roles) {
      await host.turn(session, "ok");
      const { messages } = host.requests.at(-1);
      return JSON.stringify(messages.filter(({ role }) => roles.includes(role)));
    }

    // Listing this many changes takes longer than OpenCode 1 waits for a cancelled call.
    const sleep = uniqueSleep();
    const many = `seq 3000 | while read n; do echo $n > f$n; done; ${sleep.command}`;
    const cancelled = host.turn(
      session,
      script(`console.log("print" + "ed"); await bash("${many}")`, { timeout: 200_000 }),
    );
    await until(sleep.running).toBe(1);
    await host.cancel(session);
    await cancelled;
    const told = await nextRequest("user", "tool");
    expect(told.match(/\[Changes\] 3000 files \(created/g)).toHaveLength(1);
    expect(await nextRequest("user")).not.toContain("printed");

    for (const [file, message] of [["refused.txt"], ["corrected.txt", "Use another name."]]) {
      const turn = host.turn(session, script(`await write("${file}", "x\\n"); await bash("touch never")`));
      await host.answer(await host.nextAsk(session), "reject", message);
      await turn;
      // With advice the agent goes on by itself, and has to know by then.
      if (message) expect(JSON.stringify(host.requests.at(-1).messages)).toContain(`[Changes] A ${file} +1`);
      expect((await nextRequest("user", "tool")).split(`[Changes] A ${file} +1`), file).toHaveLength(2);
    }
    expect(existsSync(join(directory, "never"))).toBe(false);
    // A provider refuses a request that has anything between a call and its result.
    for (const { messages } of host.requests) {
      const afterCalls = messages.filter((_, index) => messages[index - 1]?.tool_calls);
      expect(afterCalls.filter(({ role }) => role !== "tool")).toEqual([]);
    }

    const records = () => glob.sync(".local/state/opencode-code-mode/view/*/*", { cwd: host.home }).length;
    expect(records()).toBe(3);
    await host.remove(session);
    await until(records).toBe(0);
  },
);
