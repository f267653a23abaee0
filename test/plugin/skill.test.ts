// Each recipe of the bundled skill, run as it is written.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { put, repository, text } from "../support/project.js";

const skill = text(packageRoot, "skills/code-mode/SKILL.md");
const [refactor, signature, moveFunction, dryRun, digest, startServer, useServer, fetchOnce, queryLater, ...untested] =
  skill.match(/(?<=^```ts\n).*?(?=^```)/gms);

const project = (files) =>
  repository({
    "package.json": JSON.stringify({ type: "module", scripts: { test: "node --test", dev: "node dev.js" } }),
    ...files,
  });
const testOf = (imports, claim) =>
  `import assert from "node:assert"; import { test } from "node:test"; ${imports}\ntest("the claim", () => assert(${claim}));`;

test("the skill has the header that OpenCode needs, and no recipe without a test", () => {
  expect(skill).toMatch(/^---\nname: code-mode\ndescription: [^:\n]+\n---\n/);
  expect(untested).toEqual([]);
});

test("the refactor is kept when the tests pass, and taken back when they fail", { tags: ["slow"] }, async () => {
  const files = (claim) => ({
    "src/user.js": "export const fetchUser = () => 1;\n",
    "user.test.js": testOf('import { fetchUser } from "./src/user.js";', claim),
  });
  const good = open(project(files("fetchUser() === 1")));
  expect(await good.value(refactor)).toBe("renamed in 2 files, with 0 lines left, and the tests pass");
  expect(text(good.root, "src/user.js")).toContain("loadUser");
  const bad = open(project(files('fetchUser.name.startsWith("fetch")')));
  expect((await bad.run(refactor)).error?.code).toBe("COMMAND_FAILED");
  expect(text(bad.root, "src/user.js")).toContain("fetchUser");
});

test("a call's arguments are changed across its lines", { tags: ["slow"] }, async () => {
  const declaration = "declare function request(url: string, options: { retries: number }): void;\n";
  const { value, root } = open(project({ "a.ts": `${declaration}request(\n  "/a",\n  3,\n);\n` }));
  expect(await value(signature)).toEqual([]);
  expect(text(root, "a.ts")).toBe(`${declaration}request(\n  "/a",\n  { retries: 3 },\n);\n`);
});

test("a function moves to another module with its comment, and its importers still work", {
  tags: ["slow"],
}, async () => {
  const slugify = "/** For URLs. */\nexport const slugify = (s) => s.toLowerCase();\n";
  const link = 'export const link = (s) => "/" + slugify(s);\n';
  const imports = 'import { link, slugify } from "./text.js";';
  const files = {
    "src/text.js": `${slugify}\n${link}`,
    "src/a.test.js": testOf(imports, 'link("A") === "/" + slugify("A")'),
  };
  const { value, root } = open(project(files));
  expect(await value(moveFunction)).toEqual([]);
  expect(text(root, "src/slug.js")).toBe(slugify);
  expect(text(root, "src/text.js")).toBe(`import { slugify } from "./slug.js";\n\nexport { slugify };\n\n${link}`);
  expect(await value(digest)).toBe("all tests pass");
});

test("the digest names what failed", { tags: ["slow"] }, async () => {
  const { value, root } = open(project({ "a.test.js": testOf("", "true") }));
  expect(await value(digest)).toBe("all tests pass");
  put(root, { "b.test.js": testOf("", "1 > 2") });
  expect(await value(digest)).toMatch(/^\d failed\n.*the claim/);
});

test("the server answers in a later call, and is then stopped", { tags: ["slow"] }, async () => {
  const dev = `import { createServer } from "node:http";
    const server = createServer((_, response) => response.end("a page"));
    server.listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port));`;
  const { value } = open(project({ "dev.js": dev }));
  const url = await value(startServer);
  expect(await (await fetch(url, { headers: { connection: "close" } })).text()).toBe("a page");
  expect(await value(useServer)).toMatchObject({ page: "a page" });
  await expect(fetch(url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
});

test("a dry run shows the change, and does not make it", { tags: ["slow"] }, async () => {
  const { run, root } = open(project({ "src/config.js": "export const retries = 1;\n" }));
  expect((await run(dryRun)).output).toContain("src/config.js");
  expect(text(root, "src/config.js")).toBe("export const retries = 1;\n");
});

test("a large response is fetched once, and a later run queries all of it", { tags: ["slow"] }, async () => {
  const orders = Array.from({ length: 100_000 }, (_, id) => ({ id, status: id % 4 ? "paid" : "unpaid", total: id }));
  const requested = [];
  const server = createServer(({ url }, response) => {
    requested.push(url);
    response.writeHead(url === "/orders" ? 200 : 404, { connection: "close" }).end(JSON.stringify(orders));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const { run, value } = open();
  const fetchFrom = (path) => run(fetchOnce, { inputs: [`http://127.0.0.1:${server.address().port}${path}`] });
  expect((await fetchFrom("/absent")).error.message).toContain("answered 404");
  expect(await fetchFrom("/orders")).toMatchObject({ result: { count: 100_000, first: orders[0] }, changes: [] });
  const largest = [99_996, 99_992, 99_988].map((id) => orders[id]);
  expect(await value(queryLater)).toEqual({ unpaid: 25_000, largest });
  expect(requested).toEqual(["/absent", "/orders"]);
});
