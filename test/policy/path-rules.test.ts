// A rule protects what it seems to, and reading it so never allows more.
import { expect, test } from "vitest";
import { matches, policyFor, ruleFinder, ruleFor, spellingToAsk } from "../../src/policy/rules.js";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { tree } from "../support/project.js";

const policyOf = (permission, rules) =>
  policyFor(
    Object.entries({ "*": "allow", ...rules }).map(([pattern, action]) => ({ permission: "*", pattern, action })),
    permission,
  );

test.for([
  [{ "./keep/*": "deny" }, "keep/a", "deny"],
  [{ "./keep/*": "deny" }, "src/keep/a", "allow"],
  [{ "./keep/": "deny" }, "keep/a", "deny"],
  [{ "*": "deny", "keep/": "allow" }, "keep/a", "deny"],
  [{ "./*": "deny" }, "../outside", "allow"],
  [{ "**/*.lock": "deny" }, "yarn.lock", "deny"],
  [{ "**/*.lock": "ask" }, "a/yarn.lock", "ask"],
  [{ "**/secrets/**/*": "ask" }, "secrets/a", "ask"],
  [{ "**/secrets/**/*": "ask" }, "my-secrets/a", "allow"],
  [{ "./src/**/test/**/*.ts": "ask" }, "src/test/a.ts", "ask"],
  [{ "./keep/*": "deny", "keep/free": "allow" }, "keep/free", "allow"],
  [{ "*": "deny", "./docs/*": "allow" }, "docs/a", "deny"],
  [{ "*": "ask", "**/*.md": "allow" }, "README.md", "ask"],
  [{ "*": "deny", "./docs/*": "ask" }, "docs/a", "deny"],
])("%j gives %s the verdict %s", ([rules, path, action]) => {
  const policy = policyOf("edit", rules);
  const rule = ruleFor(policy, path);
  expect([rule.action, ruleFinder(policy)(path)]).toEqual([action, rule]);
  expect(matches(rule.pattern, spellingToAsk(policy, path))).toBe(true);
});

test("a command is no path", () => {
  expect(ruleFor(policyOf("bash", { "./build *": "deny" }), "build all").action).toBe("allow");
});

test("such rules bind writes, reads and searches, and leave other files open", async () => {
  const permission = { edit: { "./keep/*": "deny", "**/*.lock": "deny" }, read: { "**/secrets/**": "deny" } };
  const { value } = open({ "secrets/key": "needle", open: "needle" }, { permission });
  const script = `
    const tries = [write("keep/a", ""), write("yarn.lock", ""), read("secrets/key"), write("other", "")];
    return [await Promise.all(tries.map((one) => one.then(() => "done", (error) => error.code))), (await grep("needle")).map((hit) => hit.file)]`;
  expect(await value(script)).toEqual([["DENIED", "DENIED", "DENIED", "done"], ["open"]]);
});

test("a deny of every path makes the project read-only for commands too", async (context) => {
  needs(context, "bwrap");
  const { value, root } = open({}, { permission: { edit: { "**/*": "deny" } } });
  expect(await value('(await bash("touch a")).ok')).toBe(false);
  expect(tree(root)).toEqual({});
});

test.for([
  ["DENY", "permission must be"],
  [{ edit: "DENY" }, "permission.edit must be"],
  [{ edit: { "*.lock": "DENY" } }, "permission.edit.*.lock must be"],
])("the mistake in %j is named", async ([permission, start]) => {
  const { message } = (await open({}, { permission }).run("1")).error;
  expect(message).toContain(start);
  expect(message).toMatch(/"deny".*, not "DENY"/);
});
