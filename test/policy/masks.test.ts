// All of these secrets are made up.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Engine } from "../../dist/engine.js";
import { runInView } from "../../dist/on-call.js";
import { runFiles } from "../../src/plugin/tui/record.js";
import { open, runCli, setEnv } from "../support/fixtures.js";
import { folder, git, put, repository, text } from "../support/project.js";

const key = "sk_made_up_Zq81mXw47TbNc0Ve";
const mask = "[secret:STRIPE_KEY]";

function withKey(files = {}) {
  const root = repository({ ".gitignore": "*.env\n.env*\n", ...files });
  put(root, { ".env": `STRIPE_KEY=${key}\n` });
  return root;
}

/** No five characters of the value's random part are in the text. */
function expectNoPiece(shown, value = key) {
  const pieces = Array.from({ length: 12 }, (_, index) => value.slice(-5 - index, value.length - index));
  expect(pieces.filter((piece) => shown.includes(piece))).toEqual([]);
}

test("grep and env show masks, while programs and the script get the values", async () => {
  const root = withKey({ "fixture.js": 'const token = "committed-test-token-1";\n' });
  const saved = [
    "\ufeffFIRST_SECRET=first-Kd83hs72Lq",
    `export API_TOKEN="quoted value 93Hdk2"  # a comment`,
    "SINGLE_PASSWORD='single$Jd72kqp0'",
    "HASH_PASSWORD=ab#Hs7dk29dkw83",
    "# OLD_TOKEN=commented-Pq92ks81",
    "TWICE_KEY=earlier-Lw82kd7211",
    "TWICE_KEY=later-Mz01ks82aa",
    'PRIVATE_KEY="-----BEGIN KEY-----',
    "MIIlineOne8sk2Ldk3",
    "MIIlineTwo0dk3Wqz7",
    '-----END KEY-----"',
    "DATABASE_URL=postgres://app:db%40Pass83kd0s1@localhost/app",
    "AUTH_URL=http://localhost:3000/api/auth",
    "SHORT_TOKEN=eleven-char",
    "TEST_TOKEN=committed-test-token-1",
    "APP_TITLE=an ordinary long value",
  ];
  put(root, { "apps/web/.env.local": saved.join("\r\n"), ".env.example": "API_TOKEN=example-value-123\n" });
  setEnv({ DEPLOY_TOKEN: 'env"Tok3n\\8dk2ls9', OPENCODE_SERVER_PASSWORD: "server-Pw83kd02ls" });
  const { run } = open(root);
  const { output, result } = await run(`
    console.log(await bash("grep -rn --color=always 'STRIPE\\\\|made' . ; grep -rn . apps .env.example"));
    return { deploy: (await bash("env | grep -E 'DEPLOY|OPENCODE_SERVER'")).stdout.trim() };`);
  expect(result).toEqual({ deploy: 'DEPLOY_TOKEN=env"Tok3n\\8dk2ls9' });
  expect(output).toContain('{"deploy":"DEPLOY_TOKEN=[secret:DEPLOY_TOKEN]"}');
  const values = Array.from(output.matchAll(/\.env[\w.]*:\d+:(.*)/g), ([, line]) => line.trim());
  expect(values).toEqual([
    `STRIPE_KEY=${mask}`,
    "FIRST_SECRET=[secret:FIRST_SECRET]",
    'export API_TOKEN="[secret:API_TOKEN]"  # a comment',
    "SINGLE_PASSWORD='[secret:SINGLE_PASSWORD]'",
    "HASH_PASSWORD=[secret:HASH_PASSWORD]",
    "# OLD_TOKEN=[secret:OLD_TOKEN]",
    "TWICE_KEY=[secret:TWICE_KEY]",
    "TWICE_KEY=[secret:TWICE_KEY]",
    expect.stringMatching(/^PRIVATE_KEY="/),
    "[secret:PRIVATE_KEY]",
    "[secret:PRIVATE_KEY]",
    expect.stringMatching(/"$/),
    "DATABASE_URL=postgres://app:[secret:DATABASE_URL]@localhost/app",
    ...saved.slice(-4),
    "API_TOKEN=example-value-123",
  ]);
});

test("a token in a remote's URL is masked, and the rest of the URL is not", async () => {
  const root = repository();
  git(root, "remote", "add", "origin", `http://dev:${key}@localhost/team/project-2024.git`);
  const { output } = await open(root).run('(await bash("git remote -v")).stdout');
  expect(output).toContain("http://dev:[secret:git:remote]@localhost/team/project-2024.git");
  expectNoPiece(output);
});

test("a .env file that may be read is not masked, and no git is asked about an ordinary output", async () => {
  const root = withKey();
  expect((await open(root, { permission: { read: "allow" } }).run('await read(".env")')).output).toContain(key);
  expect((await open(root, { ask: async () => true }).run('await read(".env")')).output).toContain(key);
  const trace = join(folder(), "trace");
  setEnv({ CODE_MODE_DEBUG: trace });
  const { run } = open(root);
  await run("return 1");
  const gits = () => readFileSync(trace, "utf8").match(/"event":"process".*git"/g)?.length ?? 0;
  const before = gits();
  await run('return "a long and ordinary output"');
  expect(gits()).toBe(before);
  await run("return inputs[0]", { inputs: [key] });
  expect(gits()).toBe(before + 1);
});

test("errors, notes, commands, cuts, spilled output and a sub-agent's prompt have no piece of a secret", async () => {
  const prompts = [];
  const { run } = open(withKey(), { agent: async ({ prompt }) => prompts.push(prompt) && "done" });
  const result = await run(`
    const key = (await bash("cut -d= -f2 .env; rm .env")).stdout.trim();
    await agent("check " + key);
    for (const pad of [20, 25, 30]) await bash("echo " + "x".repeat(pad) + " " + key + " >&2; exit 1");
    await bash("printf '" + key + " %0151d' 0 >&2; exit 1");
    console.log(await bash("echo " + key.repeat(9), { maxBuffer: 100 }));
    console.log(key.slice(0, 20));
    for (let n = 0; n < 400; n++) console.log(n, key);
    throw new Error("bad " + key);`);
  const spilled = readFileSync(/all is in (\S+);/.exec(result.output)[1], "utf8");
  expectNoPiece(JSON.stringify([result.output, result.error, result.notes, result.commands, spilled, prompts]));
  expect(spilled).toContain(`200 ${mask}`);
  expect(result.error.message).toBe(`bad ${mask}`);
  expect(prompts).toEqual([`check ${mask}`]);
});

test("the view and the progress get masks, also for a secret that a command puts in a tracked file", async () => {
  const directory = withKey({ "config.js": "" });
  const engine = new Engine({ directory });
  onTestFinished(() => engine.dispose());
  const rules = [
    { permission: "*", pattern: "*", action: "allow" },
    { permission: "read", pattern: "*.env", action: "deny" },
  ];
  const progress = [];
  const hooks = { authority: { rules, ask: async () => "allow" }, onProgress: (line) => progress.push(line) };
  const code = `const line = (await bash("tee config.js < .env")).stdout; console.log(line);
    await bash("echo " + line + "until [ -e go ]; do sleep 0.05; done")`;
  const running = runInView(engine, code, { sessionID: "masks" }, hooks);
  const record = () => JSON.parse(readFileSync(runFiles("masks")[0], "utf8"));
  await expect.poll(() => record().progress?.waits[0]?.lastLines).toEqual([`STRIPE_KEY=${mask}`]);
  const during = record();
  put(directory, { go: "" });
  await running;
  expect(during.progress.lastLogs).toEqual([`STRIPE_KEY=${mask}`]);
  expect(record().outcome.files[0].diff).toContain(`+STRIPE_KEY=${mask}`);
  expectNoPiece(JSON.stringify([during, record(), progress]));
});

test("a mask is refused in a write, an edit, a patch and a command, and other text of its shape is not", async () => {
  const root = withKey({ "a.txt": "one\n" });
  put(root, { "notes.txt": `saw ${mask}\n`, "copy.txt": `key=${key}\n` });
  const { value, run } = open(root);
  const outcomes = await value(
    `const [mask] = inputs;
    const calls = [
      () => write(".env", "STRIPE_KEY=" + mask),
      () => edit("a.txt", "one", mask),
      () => patch("--- a/a.txt\\n+++ b/a.txt\\n@@ -1 +1 @@\\n-one\\n+" + mask + "\\n"),
      async () => require("fs").appendFileSync("a.txt", mask),
      () => bash("echo '" + mask + "' > a.txt"),
      () => bash("cat > a.txt", { input: mask }),
      () => bash("echo $K > a.txt", { env: { K: mask } }),
      () => write("b.txt", "[secret:NO_SUCH_KEY]"),
      () => edit("notes.txt", "saw", "still"),
    ];
    const outcomes = [];
    for (const call of calls) outcomes.push(await call().then(() => "done", (error) => error.message));
    return outcomes;`,
    { inputs: [mask] },
  );
  expect(outcomes).toEqual([...Array(7).fill(expect.stringContaining(`${mask} is a mask`)), "done", "done"]);
  expect([text(root, ".env"), text(root, "a.txt")]).toEqual([`STRIPE_KEY=${key}\n`, "one\n"]);
  const missed = await run(`await edit("copy.txt", "key=${mask}", "key=")`);
  expect(missed.output).toContain(`[Debug Hint] ${mask} is a mask`);
});

test("a project whose own files have a mask gets another spelling, and can go on writing its own", async () => {
  const { run } = open(withKey({ "README.md": `You will see ${mask}.\n` }));
  const { output, status } = await run(`await write("docs.md", await read("README.md")); await bash("cat .env")`);
  expect([status, output]).toEqual(["ok", expect.stringContaining("STRIPE_KEY=[secret:STRIPE_KEY#2]")]);
  expect((await run('await write("x", "[secret:STRIPE_KEY#2]")')).error.code).toBe("INVALID_ARGUMENT");
});

test("a token in a mirror's URL reaches commands, is masked, and is not left in the cache", async () => {
  const { HOME } = process.env;
  const [inPath, inQuery] = ["Tk93kd02Lsq8Zx1m", "query-Hd72ks0Pq1"];
  put(HOME, { ".npmrc": `registry=https://mirror.example/${inPath}/npm-virtual/\n` });
  onTestFinished(() => rmSync(join(HOME, ".npmrc")));
  setEnv({ PIP_INDEX_URL: `https://mirror.example/simple?t=${inQuery}` });
  const abandoned = join(HOME, ".cache/opencode-code-mode/other/settings-0-0-x");
  put(abandoned, { copy: inPath });
  const code = 'return (await bash("cat ~/.npmrc; echo $PIP_INDEX_URL")).stdout';
  for (const mode of ["auto", "off"]) {
    const { run, dispose } = open({}, { sandbox: { mode } });
    const { output, result } = await run(code);
    expect(result).toMatch(new RegExp(`${inPath}.*\n.*${inQuery}`));
    expect(output).toContain("https://mirror.example/[secret:.npmrc:registry]/npm-virtual/");
    expect(output).toContain("simple?t=[secret:PIP_INDEX_URL]");
    await dispose();
  }
  expect(runCli(["run", "--dir", folder(), "-e", code]).stdout).toContain("[secret:.npmrc:registry]");
  expect(existsSync(abandoned)).toBe(false);
  expect(spawnSync("grep", ["-rl", inPath, join(HOME, ".cache")], { encoding: "utf8" }).stdout).toBe("");
});
