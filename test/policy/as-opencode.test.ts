// Outside OpenCode, rules and settings mean what they mean in it.
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { usableServers } from "../../src/plugin/opencode/mcp-servers.js";
import { combiningReads, objections } from "../../src/policy/review.js";
import { open, openSdk } from "../support/fixtures.js";
import { folder, put } from "../support/project.js";
import { testServer } from "../support/tools.js";

const sandbox = { mode: "off" };
const denied = (what) => ({ code: "DENIED", message: expect.stringContaining(what) });

test.for([
  ["external_directory", "~/priv/*"],
  ["external_directory", "$HOME/priv/*"],
  ["read", "~/priv/*"],
])("the %s rule %s is for the home folder", async ([permission, pattern]) => {
  put(process.env.HOME, { "priv/f": "hush", "public/f": "fine" });
  const rules = { external_directory: "allow", [permission]: { "*": "allow", [pattern]: "deny" } };
  const sdk = openSdk(folder(), { sandbox, permission: rules });
  await expect(sdk.fs.read("~/priv/f")).rejects.toMatchObject(denied("/priv/*"));
  expect(await sdk.fs.read("~/public/f")).toBe("fine");
});

test("a rule for a link outside the project holds, whatever comes after it", async () => {
  const outside = folder({ "real/f": "far" });
  symlinkSync(join(outside, "real"), join(outside, "link"));
  const permission = { external_directory: { [`${outside}/link/*`]: "deny", [`${outside}/real/*`]: "allow" } };
  const sdk = openSdk(folder(), { sandbox, permission });
  await expect(sdk.fs.read(join(outside, "link/f"))).rejects.toMatchObject(denied("/link/*"));
  await expect(sdk.bash(`cat ${outside}/link/f`)).rejects.toMatchObject(denied("/link/*"));
  expect(await sdk.fs.read(join(outside, "real/f"))).toBe("far");
});

test("a file command's arguments need external_directory", async () => {
  const outside = folder({ "project/a": "", "shut/f": "", "open/f": "" });
  const permission = { external_directory: { "*": "deny", [`${outside}/open/*`]: "allow" } };
  const sdk = openSdk(join(outside, "project"), { sandbox, permission });
  const commands = [`rm ${outside}/shut/f`, 'true && rm -f "../shut/f"', "rm ../shut/*", "cd ../shut; rm f", "cat ~/f"];
  const spellings = ["r\\m", '"rm"', "r''m", "true;rm", "(true)&&rm"].map((name) => `${name} ../shut/f`);
  for (const command of [...commands, ...spellings])
    await expect(sdk.bash(command), command).rejects.toMatchObject(denied("external_directory"));
  await sdk.bash(`rm a ${outside}/open/f`);
  expect(["shut/f", "open/f"].map((file) => existsSync(join(outside, file)))).toEqual([true, false]);
});

test("by default those arguments are asked about, and pass where there is nobody to ask", async () => {
  const outside = folder({ f: "far" });
  const cat = (options) => openSdk(folder(), { sandbox, ...options }).bash(`cat ${outside}/f`);
  const asked = [];
  expect((await cat({})).stdout).toBe("far");
  await cat({ ask: async ({ patterns }) => asked.push(patterns) > 0 });
  expect(asked).toEqual([[`${outside}/*`]]);
  await expect(cat({ permission: { external_directory: "ask" } })).rejects.toMatchObject(denied("nobody to ask"));
});

test("one word is the rule for every permission", async () => {
  const root = folder({ a: "one" });
  const asked = [];
  const sdk = openSdk(root, { permission: "ask", ask: async ({ permission }) => asked.push(permission) > 0 });
  expect([await sdk.fs.read("a"), asked]).toEqual(["one", ["read"]]);
  await expect(openSdk(root, { permission: "deny" }).fs.read("a")).rejects.toMatchObject(denied('"*": "deny"'));
  expect((await open(root, { permission: "maybe" }).run("1")).output).toMatch(/permission must be/);
});

test("a server with enabled: false is left out", async () => {
  const mcp = { on: { ...testServer(), enabled: true, timeout: 90_000 }, off: { ...testServer(), enabled: false } };
  const codeMode = open(folder(), { mcp });
  expect(codeMode.description).toMatch(/Servers: on$/);
  expect((await codeMode.run("await tools.off.pid()")).output).toMatch(/no server "off".*The servers are on\./s);
});

test("OpenCode's timeout for a server is passed on", () => {
  const configured = { a: { type: "remote", url: "http://127.0.0.1:1", timeout: 5 }, b: { enabled: false } };
  expect(usableServers(configured)).toMatchObject([["a", { timeout: 5 }]]);
});

test("a host that rules on whole batches is asked until each objection has its pattern", async () => {
  const patterns = Array.from({ length: 1_000 }, (_, index) => String(index));
  let asked = 0;
  async function review(_, batch) {
    asked++;
    return { action: batch.includes("7") || batch.includes("999") ? "deny" : batch.includes("500") ? "ask" : "allow" };
  }
  async function found(mayAsk) {
    const all = [];
    for await (const [pattern, { action }] of objections(review, "read", patterns, mayAsk))
      all.push(`${pattern} ${action}`);
    return all;
  }
  expect(await found(false)).toEqual(["7 deny", "500 ask", "999 deny"]);
  expect(asked).toBeLessThan(60);
  expect(await found(true)).toEqual(["7 deny", "999 deny"]);
});

test("reads that come at once are put to the host together, and each gets its own ruling", async () => {
  let requests = 0;
  async function review(_, patterns) {
    requests++;
    if (patterns.includes("broken")) throw new Error("no answer");
    if (patterns.includes("secret")) return { action: "deny", reason: "a policy" };
    return { action: patterns.includes("private") ? "ask" : "allow" };
  }
  const combined = combiningReads(review);
  const readAll = (ask, names) => Promise.allSettled(names.map((name) => ask("read", [name])));
  const plain = Array.from({ length: 250 }, (_, index) => `file${index}`);
  await readAll(combined, plain);
  expect(requests).toBe(3);
  const mixed = ["secret", ...plain, "private", ...plain, "broken"];
  expect(await readAll(combined, mixed)).toEqual(await readAll(review, mixed));
});
