import { expect, test } from "vitest";
import { childRules } from "../../src/plugin/opencode/child-sessions.js";
import { Access } from "../../src/policy/access.js";
import { authorityOf } from "../../src/policy/authority.js";
import { Gate } from "../../src/policy/gate.js";

const project = { worktree: "/project", directory: "/project" };
const accessFor = (authority) =>
  new Access(new Gate(authority, { ...project, writable: [] }, [], new AbortController().signal), project, "/project");
const calls = {
  unconfined: (access) => access.unconfined("a.txt", {}, "Because."),
  irreversible: (access) => access.irreversible(["/project/a.txt"], "Because."),
  guarded: (access) => access.guarded(["/project/a.txt"], "Because."),
};

async function verdictOf(name, rules) {
  let verdict = "allow";
  async function ask(request) {
    expect(request).toMatchObject({ permission: name, patterns: ["a.txt"], metadata: { reason: "Because." } });
    verdict = "ask";
    return "allow";
  }
  return calls[name](accessFor({ rules, ask })).then(
    () => verdict,
    ({ code }) => (code === "DENIED" ? "deny" : code),
  );
}
const rulesOf = (permission) => authorityOf({ permission }, "").rules;

test.for(Object.keys(calls))("%s asks unless a rule names it, or denies everything", async (name) => {
  const table = [
    [undefined, "ask"],
    ["allow", "ask"],
    [{ [`${name[0]}*`]: "allow" }, "ask"],
    ["deny", "deny"],
    [{ [name]: "allow" }, "allow"],
    [{ [name]: "deny" }, "deny"],
    [{ [name]: { "a.*": "allow" } }, "allow"],
    [{ [name]: { "b.*": "allow" } }, "ask"],
    [{ "*": "deny", [name]: "ask" }, "ask"],
    [{ [name]: "allow", "*": "allow" }, "allow"],
    [{ [name]: "deny", "*": "allow" }, "deny"],
    [{ [name]: "allow", "*": "deny" }, "deny"],
  ];
  for (const [permission, verdict] of table)
    expect(await verdictOf(name, rulesOf(permission)), JSON.stringify(permission)).toBe(verdict);
  await expect(calls[name](accessFor(authorityOf({}, "")))).rejects.toThrow(
    new RegExp(
      `nobody to ask\\. Because\\. The permission rule "${name}": \\{ "a\\.txt( \\*)?": "allow" \\} allows it`,
    ),
  );
});

test("a sub-agent has one of them only if its parent has", async () => {
  const allowing = rulesOf({ unconfined: "allow" });
  expect(await verdictOf("unconfined", await childRules(rulesOf({}), allowing, []))).toBe("ask");
  expect(await verdictOf("unconfined", await childRules(allowing, allowing, []))).toBe("allow");
});

test('an "always" to leaving the sandbox covers a verb, and never a whole program', async () => {
  const asked = [];
  const access = accessFor({ rules: [], ask: async ({ always }) => asked.push(...always) && "allow" });
  await access.unconfined(
    "cd a && git push -u | tail -3; timeout 9 npm ci; git -C b push; python3 -m pip install c",
    {},
    "",
  );
  expect(asked).toEqual(["git push *", "tail -3", "timeout 9 npm ci", "git -C b push", "python3 -m pip install *"]);
});
