import { appendFileSync, existsSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withEnoughTime } from "../support/deadline.mjs";
import { open, openSdk, serve, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, put, text, tree } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const packages = [
  { name: "a", version: "1.0.0" },
  { name: "a", version: "1.5.0", tag: "next" },
  { name: "a", version: "2.0.0" },
  {
    name: "@scope/b",
    version: "1.0.0",
    dependencies: { a: "2" },
    files: { "index.js": 'module.exports = require("a")' },
  },
  { name: "c", version: "1.0.0" },
];
const installedA = (version) => ({
  "node_modules/a/package.json": JSON.stringify({ name: "a", version }),
  "node_modules/a/index.js": `module.exports = { version: "the project's ${version}" }`,
});
const versions = ({ dependencies }) => dependencies.map(({ name, version, source }) => `${name} ${version} ${source}`);
const withoutLogs = (root) => Object.entries(tree(root)).filter(([name]) => !name.startsWith("logs/"));

test("versions, ranges and tags install, and a log is written only when there was work", async () => {
  const { requests } = await startRegistry(packages);
  const { scripts } = openSdk();
  const { root, sourceRoot } = await scripts.project();
  const first = await scripts.install({ a: "1.0.0" });
  expect(first).toEqual({
    changed: true,
    logPath: join(root, "logs", readdirSync(join(root, "logs"))[0]),
    dependencies: [
      { name: "a", requestedRange: "1.0.0", source: "local", version: "1.0.0", path: join(root, "node_modules/a") },
    ],
  });
  expect(versions(await scripts.install({ a: "next", c: "^1" }))).toEqual(["a 1.5.0 local", "c 1.0.0 local"]);
  requests.length = 0;
  for (const again of [undefined, { a: "next" }])
    expect(await scripts.install(again)).toEqual({ changed: false, dependencies: expect.any(Array) });
  expect([requests, readdirSync(join(root, "logs")).length]).toEqual([[], 2]);
  put(sourceRoot, { "v.mjs": 'import a from "a"; console.log(a.version)' });
  expect((await scripts.run("v.mjs")).stdout).toBe("1.5.0\n");
});

test("install with no argument follows package.json, and repairs node_modules", { tags: ["slow"] }, async () => {
  await startRegistry(packages);
  const { scripts } = openSdk();
  const { root } = await scripts.project();
  await Promise.all([scripts.install({ a: "1.0.0" }), scripts.install({ c: "1" })]);
  expect(JSON.parse(text(root, "package.json")).dependencies).toEqual({ a: "1.0.0", c: "1" });
  put(root, { "package.json": JSON.stringify({ devDependencies: { "@scope/b": "1" } }) });
  expect(versions(await scripts.install())).toEqual(["@scope/b 1.0.0 local"]);
  expect(existsSync(join(root, "node_modules/c"))).toBe(false);
  rmSync(join(root, "node_modules/a"), { recursive: true });
  expect((await scripts.install()).changed).toBe(true);
  expect(text(root, "node_modules/a/index.js")).toContain("2.0.0");
});

test("a tag stays at its version when something else is installed", { tags: ["slow"] }, async () => {
  await startRegistry(packages.slice(0, 1));
  const { scripts } = openSdk();
  await scripts.install({ a: "latest" });
  await startRegistry(packages);
  expect(versions(await scripts.install({ c: "1" }))).toEqual(["a 1.0.0 local", "c 1.0.0 local"]);
});

test("every source but the registry is refused, as an argument and in package.json", async () => {
  const { url, requests } = await startRegistry(packages);
  const { scripts } = openSdk();
  const { root } = await scripts.project();
  const reasons = {
    "file:../x": "local source",
    "link:../x": "local source",
    "../x": "path",
    ".": "path",
    "/x": "path",
    "~/x": "path",
    [`${url}/a/-/a-1.0.0.tgz`]: "URL",
    [`git+${url}/a.git`]: "git source",
    "owner/repo": "git source",
    "a.tgz": "archive",
    "1.0.0-a.tar.gz": "archive",
    "npm:c@1": "alias",
    "--global": "not a version",
  };
  for (const [spec, reason] of Object.entries(reasons)) {
    await expect(scripts.install({ a: spec })).rejects.toThrow(reason);
    for (const section of [
      "dependencies",
      "devDependencies",
      "optionalDependencies",
      "peerDependencies",
      "overrides",
    ]) {
      put(root, { "package.json": JSON.stringify({ [section]: { a: spec } }) });
      await expect(scripts.install({ c: "1" })).rejects.toThrow(new RegExp(`package.json is .*${reason}`));
    }
  }
  for (const [manifest, reason] of [
    ['{"workspaces":["x"]}', "workspaces"],
    ["{", "JSON"],
  ]) {
    put(root, { "package.json": manifest });
    await expect(scripts.install()).rejects.toThrow(reason);
  }
  for (const name of ["../a", "--registry", "a b"])
    await expect(scripts.install({ [name]: "1" })).rejects.toThrow("name");
  expect(requests).toEqual([]);
});

test("a dependency's own dependency from outside the registry fails the install", async () => {
  const other = await startRegistry(packages);
  await startRegistry([{ name: "d", version: "1.0.0", dependencies: { c: `${other.url}/c/-/c-1.0.0.tgz` } }]);
  const { scripts } = openSdk();
  await expect(scripts.install({ d: "1" })).rejects.toMatchObject({ code: "COMMAND_FAILED" });
  expect(existsSync(join((await scripts.project()).root, "node_modules"))).toBe(false);
});

test("npm starts no git for a dependency's own dependency", { tags: ["slow"] }, async () => {
  const other = await startRegistry([]);
  await startRegistry([{ name: "d", version: "1.0.0", dependencies: { c: `git+${other.url}/c.git` } }]);
  await expect(openSdk().scripts.install({ d: "1" })).rejects.toThrow("needs git or a script");
  expect(other.requests).toEqual([]);
});

test("overrides in package.json apply, and the variables that npm run sets do not move the install", {
  tags: ["slow"],
}, async () => {
  await startRegistry(packages);
  const { scripts, worktree } = openSdk({ "package.json": "{}" });
  setEnv({ npm_config_local_prefix: worktree, npm_config_prefix: folder(), npm_config_global: "true" });
  const { root } = await scripts.project();
  put(root, { "package.json": JSON.stringify({ overrides: { a: "1.0.0" } }) });
  await scripts.install({ "@scope/b": "1" });
  expect(text(root, "node_modules/a/index.js")).toContain("1.0.0");
  expect([(await scripts.install()).changed, readdirSync(worktree)]).toEqual([false, [".agents", "package.json"]]);
});

test("a matching version above the job is inherited, and any other is installed", { tags: ["slow"] }, async () => {
  const { requests } = await startRegistry(packages);
  const { scripts, worktree } = openSdk(installedA("1.2.0"));
  const path = join(worktree, "node_modules/a");
  expect(await scripts.install({ a: "^1" })).toEqual({
    changed: true,
    dependencies: [
      { name: "a", requestedRange: "^1", source: "inherited", version: "1.2.0", path, workspace: worktree },
    ],
  });
  expect(requests).toEqual([]);
  expect(versions(await scripts.install({ c: "1" }))).toEqual(["a 1.2.0 inherited", "c 1.0.0 local"]);
  // This brings a@2, which would hide the inherited one.
  expect(versions(await scripts.install({ "@scope/b": "1" }))[0]).toBe("a 1.5.0 local");
  expect(text(path, "package.json")).toContain("1.2.0");
});

test("a failed install leaves the manifest, the lockfile and the packages as they were", {
  tags: ["slow"],
}, async () => {
  await startRegistry(packages);
  const { scripts } = openSdk();
  await scripts.install({ a: "1.0.0" });
  const { root } = await scripts.project();
  const before = withoutLogs(root);
  const error = await scripts.install({ a: "2", missing: "1" }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "COMMAND_FAILED", message: expect.stringContaining("404") });
  expect(text("/", /The log is (\S+)/.exec(error.message)[1])).toContain("missing");
  expect(withoutLogs(root)).toEqual(before);
});

test("an install that outlasts the run's time is ended, and changes nothing", { tags: ["slow"] }, async () => {
  const { npmrc } = await startRegistry([]);
  let requests = 0;
  appendFileSync(npmrc, `registry=${await serve(() => requests++)}\n`);
  const { run, value } = open();
  const { error } = await withEnoughTime(
    2_000,
    (timeout) => run(`await scripts.install({ a: "1" })`, { timeout }),
    ({ status }) => requests > 0 && status !== "timeout",
  );
  expect(error.message).toContain("npm timed out");
  expect(await value("return scripts.install()")).toEqual({ changed: false, dependencies: [] });
});

test("npm gets the user's token, runs no install script, and the token shows nowhere", {
  tags: ["slow"],
}, async (context) => {
  needs(context, "bwrap");
  const token = "token-of-the-test-123";
  const hooks = { postinstall: "touch ran" };
  const { npmrc, url, requests } = await startRegistry([{ name: "a", version: "1.0.0", scripts: hooks }], { token });
  put("/", { [npmrc]: `registry=${url}/\n${url.slice(5)}/:_authToken=\${MY_LOGIN}\nignore-scripts=false\n` });
  setEnv({ MY_LOGIN: token });
  const { run, root } = open();
  const source = `import fs from "node:fs"; console.log(process.env, fs.readFileSync(process.env.npm_config_userconfig, "utf8"))`;
  const result = await run(
    `await scripts.install({ a: "1" });
     await write((await scripts.project()).sourceRoot + "/look.mjs", inputs[0]);
     return (await scripts.run("look.mjs")).stdout`,
    { inputs: [source] },
  );
  expect(result.result, result.output).toContain(url);
  expect(result.commands[0]).toMatchObject({ command: "npm install a@1", exitCode: 0 });
  expect(requests.map(({ authorization }) => authorization)).toEqual([`Bearer ${token}`, `Bearer ${token}`]);
  expect(JSON.stringify([result, tree(root)])).not.toContain(token);
  expect(Object.keys(tree(root)).filter((name) => name.endsWith("/ran"))).toEqual([]);
});

test("a token that the registry repeats in its error is kept out of the error and the log", {
  tags: ["slow"],
}, async () => {
  const url = await serve((request, response) => {
    response.writeHead(403, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: `bad login ${request.headers.authorization}` }));
  });
  const { npmrc } = await startRegistry([]);
  put("/", { [npmrc]: `registry=${url}/\n${url.slice(5)}/:_authToken=token-of-the-test-123\n` });
  const { run, root } = open();
  const { output } = await run(`await scripts.install({ a: "1" })`);
  expect(output).toContain("bad login");
  expect(output + JSON.stringify(tree(root))).not.toContain("token-of-the-test");
});

test.for(["auto", "off"])("with mode %s, a planted .npmrc or lockfile sends npm nowhere else", async (mode) => {
  const planted = await startRegistry(packages);
  const users = await startRegistry(packages, { token: "token-of-the-test-123" });
  const settings = `registry=${planted.url}/\n`;
  const { scripts } = openSdk({ ".npmrc": settings, "package.json": "{}" }, { sandbox: { mode } });
  const { root } = await scripts.project();
  const locked = { "node_modules/a": { version: "1.0.0", resolved: `${planted.url}/a/-/a-1.0.0.tgz` } };
  put(root, { ".npmrc": settings, "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages: locked }) });
  const outside = folder({ keep: "" });
  symlinkSync(outside, join(root, "node_modules"));
  expect(versions(await scripts.install({ a: "^1" }))).toEqual(["a 1.0.0 local"]);
  expect([planted.requests, users.requests.length > 0, readdirSync(outside)]).toEqual([[], true, ["keep"]]);
});

test("with the network off, only what can be inherited installs", async () => {
  const { requests } = await startRegistry(packages);
  const { scripts } = openSdk(installedA("1.2.0"), { sandbox: { network: false } });
  expect(versions(await scripts.install({ a: "1" }))).toEqual(["a 1.2.0 inherited"]);
  await expect(scripts.install({ c: "1" })).rejects.toThrow("sandbox.network is off");
  expect(requests).toEqual([]);
});

test.for([
  ["mounted", {}],
  ["not mounted", { read: { "*": "deny" }, bash: { "*": "deny", "npm install *": "allow" } }],
])(
  "with the project %s, a script imports the job's version, in the same run and the next",
  { tags: ["slow"] },
  async ([, permission], context) => {
    needs(context, "bwrap");
    await startRegistry(packages);
    const { value } = open(installedA("0.1.0"), { permission });
    const both = `return [(await import("a")).default.version, require("@scope/b").version]`;
    expect(await value(`await scripts.install({ a: "1.0.0", "@scope/b": "1" }); ${both}`)).toEqual(["1.0.0", "2.0.0"]);
    await value(`await scripts.install({ a: "1.5.0" })`);
    expect(await value(`import { version } from "a"; return version`)).toBe("1.5.0");
    expect(await value(`return require("a").version`, { sessionID: "other" })).toBe("the project's 0.1.0");
  },
);

test("packages arrive when the host's records are on another file system", { tags: ["slow"] }, async (context) => {
  if (!existsSync("/dev/shm") || statSync("/dev/shm").dev === statSync(process.env.TEST_ROOT).dev)
    context.skip("there is no second file system");
  const state = mkdtempSync("/dev/shm/code-mode-test-");
  onTestFinished(() => rmSync(state, { recursive: true, force: true }));
  setEnv({ XDG_STATE_HOME: state });
  await startRegistry([
    { name: "a", version: "1.0.0", bin: { a: "cli.js" }, files: { "cli.js": "#!/bin/sh\necho ran" } },
  ]);
  const { scripts, bash } = openSdk({}, { sandbox: { mode: "off" } });
  await scripts.install({ a: "1" });
  expect((await bash("node_modules/.bin/a", { cwd: (await scripts.project()).root })).stdout).toBe("ran\n");
});
