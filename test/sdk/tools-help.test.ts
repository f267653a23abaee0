import { expect, test } from "vitest";
import { z } from "zod";
import { sdkDeclaration, sdkOverview } from "../../src/sdk/help/declarations.js";
import { typeOf } from "../../src/sdk/help/schema-type.js";
import { open, openSdk } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { text } from "../support/project.js";
import { testServer } from "../support/tools.js";

const declaredGlobals = () => sdkOverview().match(/(?<=^ {2})[\w$]+(?=[:(])/gm);

test("what a script has, what help() declares and what the globals entry types are the same names", async () => {
  const names = (await open().value("return Object.keys(sdk)")).sort();
  expect(declaredGlobals().sort()).toEqual(names);
  const typed = text(packageRoot, "src/globals.ts").match(/(?<=const )[\w$]+/g);
  expect([...typed.filter((name) => name !== "sdk"), "crypto"].sort()).toEqual(names);
});

test("help() declares a namespace with its comments and types, one member, or what fits some words", async () => {
  const sdk = openSdk();
  for (const name of ["fs", "git", "search"]) {
    const declared = await sdk.help(name);
    for (const member of Object.keys(sdk[name])) expect(declared).toMatch(new RegExp(`^  ${member}[(<]`, "m"));
  }
  expect(await sdk.help("grep")).toMatch(/\/\*\* Every matching line.*interface GrepOptions.*interface GrepMatch/s);
  expect(await sdk.help("git.log")).not.toContain("commit(");
  expect(await sdk.help("how to undo a run")).toContain("undo(runId?: string)");
  expect(await sdk.help("zebra")).toContain('Nothing matches "zebra"');
  await expect(sdk.help(5)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  for (const name of declaredGlobals()) expect((await sdk.help(name)).split("\n").length, name).toBeLessThan(150);
});

test("every call, option and field that the tool's description names is declared", () => {
  const signatures = open().description.split("\n\n").slice(2, 4).join("\n");
  const calls = [...signatures.matchAll(/(?<=^|[ ;])((?:\w+\.)*\w+)\(((?:[^()\n]|\(\))*)\)(?: → (\{.*?\}))?/gm)].filter(
    ([, name]) => name !== "import",
  );
  expect(calls.length).toBeGreaterThan(25);
  for (const [, name, parameters, result = ""] of calls) {
    const declared = sdkDeclaration(name) ?? "";
    expect(declared, name).toContain(name.split(".").at(-1));
    const fields = `${parameters} ${result}`.match(/\{.*\}/)?.[0].match(/[a-z]\w*/gi) ?? [];
    // The keys of scripts.install's argument are the caller's own.
    for (const field of name === "scripts.install" ? [] : fields) {
      expect(declared, `${field} of ${name}`).toMatch(new RegExp(`\\b${field}\\??[:(]`));
    }
  }
});

test("500 tools add only their namespace's name to the description, and words find the right one", async () => {
  const tool = (description, input = z.object({})) => ({ description, input, execute() {} });
  const fillers = Object.fromEntries(Array.from({ length: 499 }, (_, n) => [`get${n}`, tool(`Gets record ${n}.`)]));
  const input = z.object({ state: z.enum(["open", "paid"]).describe("Which ones."), since: z.date().optional() });
  const many = open({}, { tools: { shop: { ...fillers, listInvoices: tool("A customer's bills.", input) } } });
  expect(many.description).toBe(open({}, { tools: { shop: {} } }).description);
  expect((await many.value(`return await help("get the invoice list")`)).split("\n").slice(0, 2)).toEqual([
    "/** A customer's bills. */",
    'tools.shop.listInvoices(input: { /** Which ones. */ state: "open" | "paid"; since?: Date }): Promise<unknown>;',
  ]);
  expect((await many.run(`return await help("shop")`)).output).toMatch(/500 tools.*475 more/s);
});

test("an MCP tool is declared with its result", async () => {
  const { help } = openSdk({}, { mcp: { "my-server": testServer() } });
  expect(await help("my-server.add")).toBe(
    '/** Sums two numbers. */\ntools["my-server"].add(input: { /** The first. */ a: number; b: number }): Promise<{ sum: number }>;',
  );
  expect(await help()).toContain("The servers in tools: my-server");
});

test.for([
  [{ type: ["string", "null"] }, "string | null"],
  [{ type: "array", items: { anyOf: [{ const: 1 }, { type: "boolean" }] } }, "(1 | boolean)[]"],
  [{ type: "array", prefixItems: [{ type: "integer" }, {}] }, "[number, unknown]"],
  [{ type: "object", additionalProperties: { type: "string" } }, "Record<string, string>"],
  [{ $ref: "#/$defs/n", $defs: { n: { properties: { "a-b": { $ref: "#/$defs/n" } } } } }, '{ "a-b"?: unknown }'],
  [{ properties: 5, required: "x", items: null }, "{}"],
  [null, "unknown"],
])("the schema %j reads as %s", ([schema, type]) => {
  expect(typeOf(schema)).toBe(type);
});
