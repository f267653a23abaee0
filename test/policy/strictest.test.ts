import fc from "fast-check";
import { expect, test } from "vitest";
import { policyFor, ruleFor } from "../../src/policy/rules.js";
import { strictestOf } from "../../src/policy/strictest.js";

const actions = ["allow", "ask", "deny"];
const decide = (rules, permission, text) => ruleFor(policyFor(rules, permission), text).action;
const rulesOf = (...rows) => rows.map(([permission, pattern, action]) => ({ permission, pattern, action }));

test("it is never milder than either list", async () => {
  const spelt = (letters, maxLength) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength });
  const rule = fc.record({
    permission: fc.constantFrom("*", "ab", "a*", "*b", "b"),
    pattern: fc.oneof(fc.constant("*"), spelt("ab *?", 3)),
    action: fc.constantFrom(...actions),
  });
  const rules = fc.array(rule, { maxLength: 5 }).map((list) => [...rulesOf(["*", "*", "allow"]), ...list]);
  const someTexts = fc.array(spelt("ab ", 4), { minLength: 8 });
  const property = fc.asyncProperty(rules, rules, someTexts, async (first, second, texts) => {
    const both = await strictestOf(first, second);
    return texts.every((text) =>
      ["ab", "aa", "b"].every((permission) => {
        const [ours, ...theirs] = [both, first, second].map((list) => actions.indexOf(decide(list, permission, text)));
        return ours >= Math.max(...theirs);
      }),
    );
  });
  await fc.assert(property, { seed: 16, numRuns: 2_000 });
});

test("it allows what both lists allow, exceptions included", async () => {
  const usual = rulesOf(["*", "*", "allow"], ["read", "*.env", "ask"], ["read", "*.env.example", "allow"]);
  const planner = [...usual, ...rulesOf(["edit", "*", "deny"], ["edit", "plans/*", "allow"])];
  const helper = [...usual, ...rulesOf(["bash", "*", "deny"], ["bash", "git *", "allow"])];
  const cases = [
    ["read", "a.ts", "allow"],
    ["read", "a.env", "ask"],
    ["read", "a.env.example", "allow"],
    ["edit", "a.ts", "deny"],
    ["edit", "plans/a.md", "allow"],
    ["bash", "ls", "deny"],
    ["bash", "git status", "allow"],
  ];
  for (const both of [await strictestOf(planner, helper), await strictestOf(helper, planner)])
    expect(cases.map(([permission, text]) => [permission, text, decide(both, permission, text)])).toEqual(cases);
});
