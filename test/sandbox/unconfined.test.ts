// The way out of the sandbox, and the commands that ask for it before they start.
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { open, openSdk, setEnv, uniqueSleep } from "../support/fixtures.js";
import { hasMounts, needs } from "../support/machine.js";
import { folder, git, put, repository, text } from "../support/project.js";

const gitconfig = text(process.env.HOME, ".gitconfig");
let home = "";
beforeEach((context) => {
  needs(context, "sandbox");
  home = folder({ ".gitconfig": gitconfig, note: "at home", ".words": "secret\n" });
  setEnv({ HOME: home });
});

function asking(answer: unknown = true) {
  const asked = [];
  return { asked, ask: async (request) => asked.push(request) && answer };
}

function putPrograms(root, files) {
  put(root, files);
  for (const name of Object.keys(files)) chmodSync(join(root, name), 0o755);
}

const outcomeOf = (call) => `${call}.then((result) => result.stdout, (error) => error.code + " " + error.message)`;
const readNote = outcomeOf('bash("head ~/note", { unconfined: true })');

test("with leave a command has the user's home, can be undone, and ends with the run", async () => {
  const { asked, ask } = asking();
  const { root, run, value } = open(repository({ "a.txt": "old" }), { ask });
  expect((await run('await bash("head ~/note")')).notes.join()).toContain("{ unconfined: true }");
  const sleep = uniqueSleep();
  const command = `head ~/note > a.txt; ${sleep.command} > /dev/null 2>&1 &`;
  await value("await bash(inputs[0], { unconfined: true, env: { A: '1' } })", { inputs: [command] });
  expect(asked).toMatchObject([{ permission: "unconfined", metadata: { command: `A=1 ${command}` } }]);
  expect([text(root, "a.txt"), sleep.running()]).toEqual(["at home", 0]);
  await value("await fs.undo()");
  expect(text(root, "a.txt")).toBe("old");
});

test("it needs bash too, and a setting that the sandbox enforces closes the way", async () => {
  const outcome = (options, rules = {}) =>
    openSdk({}, { ...options, permission: { unconfined: "allow", ...rules } })
      .bash("head ~/note", { unconfined: true })
      .then(
        ({ stdout }) => stdout,
        ({ code, message }) => `${code} ${message}`,
      );
  expect(await outcome({})).toBe("at home");
  expect(await outcome({}, { bash: { "head *": "deny" } })).toMatch(/^DENIED .*bash "head/);
  expect(await outcome({}, { edit: "deny" })).toMatch(/^DENIED .*the rules deny edit/);
  expect(await outcome({ sandbox: { mode: "required" } })).toMatch(
    hasMounts ? /^DENIED .*"required"/ : /^UNSUPPORTED .*"required"/,
  );
  expect(await outcome({ sandbox: { network: false } })).toMatch(/^DENIED .*sandbox.network/);
  expect(await outcome({ sandbox: { mode: "off" } }, { unconfined: "ask" })).toBe("at home");
});

test("a fork and a named sandbox have no way out, and do not point to one", async (context) => {
  needs(context, "bwrap");
  const { run } = open(repository(), { permission: { unconfined: "allow" } });
  const { result, notes, output } = await run(`
    const trial = await fork(async () => { await bash("head ~/note"); return ${readNote}; });
    const box = await sandbox.create("box");
    return [trial.value, await ${outcomeOf('box.bash("true", { unconfined: true })')}, await ${readNote}];`);
  const refused = expect.stringMatching(/^UNSUPPORTED .*in a fork or a named sandbox/);
  expect(result, output).toEqual([refused, refused, "at home"]);
  expect(notes.join()).toMatch(/allowRead/);
  expect(notes.join()).not.toContain("unconfined");
});

const checksWords = (list) => `#!/bin/sh\n[ -f ${list} ] || exit 0\n! git diff --cached | grep -qFf ${list}\n`;
const commits = (root) => Number(git(root, "rev-list", "--count", "HEAD"));

test("a hook that passes without its list is never run without it", async () => {
  const root = repository({ "a.txt": "" });
  putPrograms(root, { ".git/hooks/pre-commit": checksWords('"$HOME/.words"') });
  put(root, { "a.txt": "secret\n" });
  git(root, "add", "a.txt");

  const alone = open(root);
  const [direct, inFork] = await alone.value(`return [
    await ${outcomeOf('git.commit("no")')},
    (await fork(() => ${outcomeOf('bash("git commit -qam no")')})).value]`);
  expect(direct).toContain(`pre-commit hook uses ${home}/.words`);
  expect(direct).toContain('"unconfined": { "git commit *": "allow" } allows it');
  expect(inFork).toMatch(/^UNSUPPORTED .*not started.*\.words.*allowRead/);

  const { asked, ask } = asking("always");
  const sdk = openSdk(root, { ask });
  expect((await sdk.bash("git commit -qam no")).ok).toBe(false);
  expect(commits(root)).toBe(1);
  put(root, { "a.txt": "harmless\n" });
  expect((await sdk.bash("git commit -qam yes")).ok).toBe(true);
  expect(commits(root)).toBe(2);
  expect(asked).toMatchObject([{ permission: "unconfined", always: ["git commit *"] }]);

  // Shown the list, the hook does its work inside.
  const shown = openSdk(root, { sandbox: { allowRead: ["~/.words"] } });
  put(root, { "a.txt": "secret\n" });
  expect((await shown.bash("git commit -qam no")).ok).toBe(false);
  expect(commits(root)).toBe(2);
});

/** Whether the command asks for leave. With nobody to ask, it then does not start. */
const asks = (sdk, command) =>
  sdk.bash(command).then(
    () => false,
    (error) => /^.*unconfined .* nobody to ask/s.test(error.message) || error.message,
  );

test("only git that runs such a hook asks, however the hook spells the file", async () => {
  const root = repository({ "sub/a.txt": "" });
  const sdk = openSdk(root);
  const commit = "git commit -q --allow-empty -m x";
  put(home, { ".config/check/words": "", "my words": "" });
  putPrograms(root, { "tools/check.sh": checksWords("~/.words") });
  const hooks = [
    [checksWords("${XDG_CONFIG_HOME:-$HOME/.config}/check/words"), true],
    [checksWords('"$HOME/my words"'), true],
    ['#!/bin/sh\nD="$HOME"\nhead "$D/.words"', true],
    ['#!/usr/bin/env node\nrequire("path").join(require("os").homedir(), ".words")', true],
    ["#!/bin/sh\nexec tools/check.sh", true],
    [checksWords("~/.missing"), false],
    ["#!/bin/sh\n# see ~/.words\ncd ~; head /etc/passwd ~/.gitconfig > /dev/null", false],
    [checksWords(`${home}/.words`), true],
  ];
  for (const [hook, expected] of hooks) {
    putPrograms(root, { ".git/hooks/pre-commit": hook });
    expect(await asks(sdk, commit), hook).toBe(expected);
  }

  git(root, "config", "alias.ci", "commit -q");
  for (const command of [`cd sub && ${commit}`, "git -C sub ci -m x", `sh -c '${commit}'`])
    expect(await asks(sdk, command), command).toBe(true);
  for (const command of ["git status", "git switch -qc other", `${commit} --no-verify`, "echo git commit"])
    expect(await asks(sdk, command), command).toBe(false);

  putPrograms(root, { ".husky/_/pre-commit": "#!/bin/sh\n" });
  git(root, "config", "core.hooksPath", ".husky/_");
  expect(await asks(sdk, commit)).toBe(false);
  put(root, { ".husky/pre-commit": "head ~/.words" });
  expect(await asks(sdk, commit)).toBe(true);
});

test("a command that passes although it complains of a hidden file gets a note", async () => {
  const { notes } = await open().run('await bash("head ~/.words || true")');
  expect(notes).toContainEqual(expect.stringMatching(/\.words is outside the commands' sandbox.*allowRead/));
});

test("only an online install that uses a hidden login asks", async () => {
  const root = repository({ "package.json": "{}", "app/package.json": '{ "dependencies": { "@corp/a": "1" } }' });
  const url = "http://127.0.0.1:1/npm/";
  const login = "//127.0.0.1:1/:_authToken";
  // Only the question is under test, so the installers never start.
  const expectAsks = async (table) => {
    const sdk = openSdk(root);
    for (const [command, expected] of Object.entries(table))
      expect(await asks(sdk, `exit; ${command}`), command).toBe(expected);
  };

  put(home, { ".npmrc": `registry=${url}\r\n${login}=made-up\r\n` });
  await expectAsks({
    "npm ci": true,
    "timeout 60 npm --prefix app i -D a | tail": true,
    "corepack pnpm --filter app add a": true,
    yarn: true,
    "npm test": false,
    "npm run install": false,
    "yarn --version": false,
    "npm ci --offline": false,
    "npm_config_offline=true npm ci": false,
    "npm ci --registry http://127.0.0.1:2": false,
  });
  await expect(openSdk(root).scripts.service.start({ command: "exit; npm ci && npm start" })).rejects.toThrow(
    "the service was not started. npm uses the registry 127.0.0.1:1",
  );
  expect(await asks(openSdk(root, { sandbox: { allowRead: ["~/.npmrc"] } }), "exit; npm ci")).toBe(false);

  put(home, { ".npmrc": `@corp:registry=${url}\n${login}=made-up\n` });
  await expectAsks({ "npm ci": false, "npm i @corp/b": true, "cd app && npm ci": true });
  put(home, { ".npmrc": `${login}=made-up\n` });
  await expectAsks({ "npm ci": false });
  put(root, { "package-lock.json": JSON.stringify({ resolved: `${url}a.tgz` }) });
  await expectAsks({ "npm ci": true });

  // Commands get the one variable, and not the other.
  setEnv({ NPM_TOKEN: "made-up", CORP_LOGIN: "made-up" });
  put(home, { ".npmrc": "" });
  put(root, { ".npmrc": `registry=${url}\n${login}=\${NPM_TOKEN}\n` });
  await expectAsks({ "npm ci": true });
  put(root, { ".npmrc": `registry=${url}\n${login}=\${CORP_LOGIN}\n` });
  await expectAsks({ "npm ci": false });

  put(root, { ".npmrc": "" });
  put(home, {
    ".config/pip/pip.conf": `[global]\nextra-index-url =\n  ${url}\n`,
    ".yarnrc.yml": `npmScopes:\n  corp:\n    npmRegistryServer: ${url}\n    npmAuthToken: made-up\n`,
  });
  await expectAsks({ "pip install a": false, yarn: false, "yarn --cwd app": true });
  put(home, { ".netrc": "machine 127.0.0.1 login me password made-up\n" });
  await expectAsks({ "python3 -m pip install a": true, "pip install --no-index a": false, "pip list": false });
  expect(existsSync(join(root, "node_modules"))).toBe(false);
});
