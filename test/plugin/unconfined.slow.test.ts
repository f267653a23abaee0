import { existsSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { folder, git, put, repository } from "../support/project.js";
import { openOpenCode } from "../support/session.js";

test.for([1, 2])(
  "OpenCode %i asks a person before a command leaves the sandbox",
  { timeout: 180_000 },
  async (version, context) => {
    needs(context, `opencode${version}`, "bwrap");
    const note = join(folder({ note: "from outside" }), "note");
    const agent = {
      lax: { mode: "primary", permission: { "*": "allow" } },
      strict: {
        mode: "primary",
        permission: { "*": "deny", code_mode: "allow", bash: "allow", edit: "allow", unconfined: "ask" },
      },
    };
    const directory = repository();
    const host = await openOpenCode({ version, directory, config: { agent } });
    const leaving = (command) => script(`return (await bash("${command} ${note}", { unconfined: true })).stdout`);
    async function answered(session, command, answer) {
      const turn = host.turn(session, leaving(command));
      const ask = await host.nextAsk(session);
      // The name is all that OpenCode shows of a permission that is not its own.
      expect(ask.permission).toContain(`unconfined: ${command} ${note}\nThe command would run outside the sandbox`);
      await host.answer(ask, answer);
      return (await turn).join();
    }

    const hash = git(dirname(note), "hash-object", note).trim();
    const session = await host.newSession("default rules");
    expect(await answered(session, "head", "once")).toContain("from outside");
    expect(await answered(session, "git hash-object", "always")).toContain(hash);
    expect((await host.turn(session, leaving("git hash-object --no-filters")))[0]).toContain(hash);
    expect(await answered(session, "tail", "reject")).not.toContain("from outside");
    for (const name of Object.keys(agent))
      expect(await answered(await host.newSession(name, undefined, name), "tail", "once")).toContain("from outside");

    // The same kind of prompt comes before a file is destroyed that is too large to keep.
    // It is ignored, or OpenCode's own snapshot might read it.
    put(directory, { huge: "", ".gitignore": "huge" });
    truncateSync(join(directory, "huge"), 5 * 2 ** 30);
    const removing = host.turn(session, script('await fs.remove("huge")'));
    const question = await host.nextAsk(session);
    expect(question.permission).toContain("irreversible: No copy of huge can be kept");
    expect(existsSync(join(directory, "huge"))).toBe(true);
    await host.answer(question, "once");
    expect((await removing).join()).toContain("huge cannot be undone");

    // OpenCode would answer for the person here, which is no leave.
    const allowing = await host.newSession("allows all", [{ permission: "*", pattern: "*", action: "allow" }]);
    expect((await host.turn(allowing, leaving("tail")))[0]).toContain('"unconfined": { "tail /');
  },
);
