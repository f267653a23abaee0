import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { findProgram, toolchainFolders } from "../../src/sandbox/machine.js";
import { open, runCli, serve, setEnv } from "../support/fixtures.js";
import { hasMounts, needs, withoutNamespaces } from "../support/machine.js";
import { folder, git, put, repository, tree } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const home = process.env.HOME;
/** What bwrap leaves out of sight or makes read-only, Landlock refuses. */
const orRefused = (code) => (hasMounts ? code : "EACCES");

function programIn(root, name, body) {
  put(root, { [name]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(root, name), 0o755);
}

describe("confined", () => {
  beforeEach((context) => needs(context, "sandbox"));

  test("a script has no secrets, no home, no network, no capabilities and no sight of other processes", async (context) => {
    needs(context, "bwrap");
    setEnv({ SOME_API_KEY: "hunter2" });
    put(home, { "notes.txt": "hunter2" });
    let requests = 0;
    const url = await serve((_, response) => response.end(String(++requests)));
    const { confined, result } = await open().run(`
      const fs = require("fs");
      const code = (work) => { try { work() } catch (e) { return e.code } };
      return {
        env: JSON.stringify(process.env) + fs.readFileSync("/proc/1/environ", "utf8"),
        // utimes goes straight to the kernel, which would say EROFS of a file that is in sight.
        home: code(() => fs.utimesSync("${home}/notes.txt", 0, 0)),
        network: await new Promise((done) => require("http").get("${url}", () => done("reached")).on("error", (e) => done(e.code))),
        capabilities: /CapEff:\\s*(\\w+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1],
        processes: fs.readdirSync("/proc").filter(Number).length,
      }`);
    expect(confined).toBe(true);
    expect(result).toEqual({
      env: expect.not.stringContaining("hunter2"),
      home: "ENOENT",
      network: "ECONNREFUSED",
      capabilities: "0000000000000000",
      processes: 2,
    });
    expect(requests).toBe(0);
  });

  test("a write stream meets a read-only file system, and the hint names the call to use", async () => {
    const { error } = await open().run('require("fs").createWriteStream("a").end("x"); return "written"');
    expect(error).toMatchObject({ code: orRefused("EROFS"), hint: expect.stringContaining("write()") });
  });

  test("a Unix socket outside the allow-list is unreachable from scripts and commands", {
    tags: ["slow"],
  }, async (context) => {
    needs(context, "bwrap");
    const outside = folder();
    const path = join(outside, "socket");
    const server = createServer((socket) => socket.end());
    await new Promise((resolve) => server.listen(path, resolve));
    onTestFinished(() => void server.close());
    const connect = `new Promise((done) => require("net").connect("${path}", () => done("reached")).on("error", (e) => done(e.code)))`;
    const code = `[await ${connect}, (await $\`node -e \${inputs[0]}\`).stdout.trim()]`;
    const inputs = [`${connect}.then(console.log)`];
    expect(await open().value(code, { inputs })).toEqual(["ENOENT", "ENOENT"]);
    expect(await open({}, { sandbox: { allowRead: [outside] } }).value(code, { inputs })).toEqual([
      "ENOENT",
      "reached",
    ]);
  });

  test("commands get toolchains under the home folder and the user's environment, but no keys", async () => {
    put(home, {
      ".ssh/id": "hunter2",
      ".aws/credentials": "hunter2",
      ".local/share/opencode/auth.json": "hunter2",
      ".cargo/credentials.toml": "hunter2",
      ".nvm/v1/lib/data": "toolchain",
      ".npmrc": "//host/:_authToken=hunter2\n//other/:_authToken=${MY_TOKEN}\nfund=false",
    });
    programIn(home, ".nvm/v1/bin/tool", 'cat "$(dirname "$0")/../lib/data"');
    const bins = ["bin", ".local/bin", ".cargo/bin"];
    for (const [index, bin] of bins.entries()) programIn(home, `${bin}/tool${index}`, `printf ${index}`);
    const PATH = [...[".nvm/v1/bin", ...bins].map((bin) => join(home, bin)), process.env.PATH].join(delimiter);
    setEnv({ PATH, MY_TOKEN: "hunter2", NPM_TOKEN: "hunter2", MY_SETTING: "set" });
    const { value } = open();
    await value('state.kept = "hunter2"');
    const { stdout } = await value(
      'bash("tool; tool0; tool1; tool2; echo $MY_SETTING $BUN_BE_BUN; grep -rs hunter2 ~; env | grep hunter2; cat $npm_config_userconfig")',
    );
    expect(stdout).toBe("toolchain012set\nfund=false\n");
  });

  test("a project that is the home folder still hides its keys and our records, and gets no placeholders", async () => {
    const own = folder({ ".ssh/id": "hunter2", "a.txt": "open" });
    setEnv({ HOME: own });
    const { value } = open(own);
    await value('state.kept = "hunter2"');
    const before = readdirSync(own);
    expect(
      await value('[(await bash("grep -rs hunter2 .; cat a.txt; mv .local moved")).stdout, await grep("hunter2")]'),
    ).toEqual(["open", []]);
    expect(readdirSync(own)).toEqual(before);
  });

  test("a failure that the sandbox caused names the option, and the option mends it", { tags: ["slow"] }, async () => {
    const outside = join(home, "data");
    put(outside, { a: "1" });
    const [read, write] = [`(await bash("cat ${outside}/a")).stdout`, `(await bash("touch ${outside}/b")).ok`];
    expect((await open().run(read)).notes.join()).toContain("sandbox.allowRead");
    const reader = open({}, { sandbox: { allowRead: ["~/data"] } });
    expect(await reader.value(read)).toBe("1");
    expect((await reader.run(write)).notes.join()).toContain("sandbox.allowWrite");
    expect(existsSync(join(outside, "b"))).toBe(false);
    expect(await open({}, { sandbox: { allowWrite: [outside] } }).value(write)).toBe(true);
  });

  test("commands have the network unless it is switched off", async () => {
    const { port } = new URL(await serve((_, response) => response.end()));
    const code = `bash("echo > /dev/tcp/127.0.0.1/${port}")`;
    expect(await open().value(code)).toMatchObject({ ok: true });
    expect(await open({}, { sandbox: { network: false } }).run(code)).toMatchObject({
      result: { ok: false, stderr: expect.stringContaining(hasMounts ? "Connection refused" : "Permission denied") },
      output: expect.stringContaining("sandbox.network"),
    });
  });

  test("a C compile, npm test and git commit need no settings", { tags: ["slow"] }, async (context) => {
    needs(context, "cc", "npm");
    const root = repository({
      "package.json": '{ "scripts": { "test": "./hello" } }',
      "hello.c": '#include <stdio.h>\nint main(void) { puts("hello"); }',
    });
    const { stdout } = await open(root).value(
      'bash("cc hello.c -o hello && npm test -s && git status --short && git add -A && git commit -qm built", { check: true })',
    );
    expect(stdout).toBe("hello\n?? hello\n");
    expect([git(root, "log", "-1", "--format=%an <%ae>"), git(root, "status", "--short")]).toEqual([
      "Test <test@example.com>\n",
      "",
    ]);
  });

  test("npm install needs no settings, and asks the user's own registry without the user's token", {
    tags: ["slow"],
  }, async (context) => {
    needs(context, "npm");
    const { requests, npmrc } = await startRegistry([{ name: "private-lib", version: "1.2.3" }]);
    const { host } = new URL(/registry=(\S+)/.exec(readFileSync(npmrc, "utf8"))[1]);
    appendFileSync(npmrc, `\n//${host}/:_authToken=hunter2\n`);
    const { run, value } = open(repository({ "package.json": "{}", ".gitignore": "node_modules" }));
    // Named outright, this install would ask to leave the sandbox.
    const { changes } = await run('await bash("$(echo npm) install private-lib", { check: true })');
    expect(changes.map(({ path }) => path)).toEqual(["package-lock.json", "package.json"]);
    expect(await value('require("private-lib").version')).toBe("1.2.3");
    expect(requests.filter(({ authorization }) => authorization)).toEqual([]);
    expect(existsSync(join(home, ".npm"))).toBe(false);
  });

  test("a rewritten .git file cannot bring another repository into the sandbox", async () => {
    const other = repository({ a: "1" });
    const { value } = open({ ".git": `gitdir: ${other}/.git\n` });
    const plant = `bash("touch ${other}/.git/planted")`;
    expect(await value(plant)).toMatchObject({
      ok: false,
      stderr: expect.stringContaining(hasMounts ? "No such file or directory" : "Permission denied"),
    });
    expect(existsSync(join(other, ".git/planted"))).toBe(false);
    await open(other).value(plant);
    expect(existsSync(join(other, ".git/planted"))).toBe(true);
  });

  test("names resolve where /etc/resolv.conf is a link into /run", { tags: ["slow"] }, (context) => {
    needs(context, "bwrap");
    const root = folder({ "resolv.conf": "nameserver 127.0.0.53\n" });
    const etc = folder({ passwd: readFileSync("/etc/passwd") });
    symlinkSync("../run/resolve/resolv.conf", join(etc, "resolv.conf"));
    const machine = [
      "--dev-bind",
      "/",
      "/",
      "--unshare-user",
      "--bind",
      etc,
      "/etc",
      "--tmpfs",
      "/run",
      "--bind",
      root,
      "/run/resolve",
    ];
    // The second is Ubuntu 24.04, where Landlock confines.
    for (const user of [[], withoutNamespaces]) {
      const { stdout } = runCli(["run", "-e", 'bash("cat /etc/resolv.conf; ls /run")'], {
        cwd: folder(),
        within: ["bwrap", ...user, ...machine],
      });
      expect(stdout).toBe("[Return Value]\nnameserver 127.0.0.53\nresolve\n");
    }
  });
});

test("the prefix of a PATH entry is shown only where it holds just a toolchain", () => {
  expect(toolchainFolders("/h/.pyenv/shims", "/h")).toEqual(["/h/.pyenv"]);
  expect(toolchainFolders("/h/bin", "/h")).toEqual(["/h/bin"]);
  expect(toolchainFolders("/h", "/h")).toEqual([]);
  expect(toolchainFolders("/h/.local/bin", "/h")).not.toContain("/h/.local");
});

describe("where bwrap does not work", () => {
  test.for([
    ["bwrap: setting up uid map: Permission denied", "AppArmor"],
    ["bwrap: Can't mount proc on /newroot/proc: Operation not permitted", "systempaths"],
    ["bwrap: No permissions to creating new namespace", "user namespaces"],
  ])(
    "%s leaves Landlock, and where bwrap is required gives its cause and remedy, after one try",
    async ([words, remedy]) => {
      const bin = folder();
      programIn(bin, "bwrap", `echo >> ${bin}/tries; echo "${words}" >&2; exit 1`);
      setEnv({ PATH: [bin, process.env.PATH].join(delimiter) });
      expect(await open().run("1")).toMatchObject({ status: "ok", confined: true, notes: [] });
      const { run, root } = open({}, { sandbox: { mode: "required" } });
      expect((await run('await write("a", "")')).error).toMatchObject({
        code: "UNSUPPORTED",
        message: expect.stringContaining(words),
        hint: expect.stringContaining(remedy),
      });
      expect([tree(root), readFileSync(join(bin, "tries"), "utf8")]).toEqual([{}, "\n"]);
    },
  );

  test("because it is missing, the remedy is to install it", async () => {
    const bin = folder();
    symlinkSync(findProgram("git"), join(bin, "git"));
    setEnv({ PATH: bin });
    expect((await open({}, { sandbox: { mode: "required" } }).run("1")).error.hint).toContain("bubblewrap");
  });

  test("a run first needs the bash permission for code_mode", async () => {
    const sandbox = { mode: "off" };
    expect(await open({}, { sandbox, permission: { bash: "deny" } }).run('console.log("ran")')).toMatchObject({
      status: "denied",
      logs: [],
    });
    expect(
      (await open({}, { sandbox, permission: { bash: { "*": "deny", code_mode: "allow" } } }).run("1")).result,
    ).toBe(1);
  });
});
