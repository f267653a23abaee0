// Edits, searches, commands, a rename, a fork and an undo in a scratch project, on whatever system runs this:
//
//   npm run build && node scripts/smoke.mjs [words in the names of the steps to run]
//
// To try Node for Windows on Debian, by hand, install wine, wine64 and binutils-mingw-w64-x86-64. Then run these lines
// in Bash, in the package's folder, after `npm run build` and `npm run test:hosts`:
//
//   scratch=$(mktemp -d)
//   export WINEPREFIX=$scratch/prefix WINEDEBUG=-all WINEDLLOVERRIDES=mshtml= LANG=C.UTF-8
//   winecfg -v win10
//   # Wine 8 lacks a library that esbuild and TypeScript need.
//   printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > $scratch/prng.def
//   x86_64-w64-mingw32-as -o $scratch/empty.o /dev/null
//   x86_64-w64-mingw32-ld --shared -e 0 $scratch/{empty.o,prng.def} -o $WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
//   micromamba create -y -q -p $scratch/programs --platform win-64 --no-deps -c conda-forge nodejs=20 powershell
//   export WINEPATH=Z:$scratch/programs/powershell POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
//   mkdir $scratch/copy
//   cp -r --parents dist scripts package.json package-lock.json test/hosts/node_modules/pyright $scratch/copy
//   cd $scratch/copy
//   npm ci --ignore-scripts --omit=dev --os=win32 --cpu=x64
//   # Node for Windows cannot write to a pipe of Linux's.
//   wine ../programs/node.exe scripts/smoke.mjs > smoke.log 2>&1 < /dev/null
//   wineserver -k
//   cat smoke.log
//
// A step is skipped, and says why, where the machine lacks what it needs. Those lines install no git for Windows.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { createCodeMode } from "../dist/index.js";

const windows = process.platform === "win32";
const scratch = realpathSync.native(mkdtempSync(join(tmpdir(), "code-mode-smoke-")));
const home = join(scratch, "home");
for (const name of Object.keys(process.env)) if (/^(XDG|GIT)_/.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: home, USERPROFILE: home });
process.env.PATH = dirname(process.execPath) + delimiter + process.env.PATH;

function put(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}
put(home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n" });

const prints = (program, args, text) =>
  spawnSync(program, args, { encoding: "utf8", windowsHide: true, timeout: 60_000 }).stdout?.includes(text) === true;
const isWine = windows && "WINEHOMEDIR" in process.env;
const hasGit = prints("git", ["--version"], "git version");
const hasShell = !windows || ["pwsh", "powershell"].some((name) => prints(name, ["-NoProfile", "-c", "6*7"], "42"));
const pyright = fileURLToPath(new URL("../test/hosts/node_modules/pyright/langserver.index.js", import.meta.url));

function canRenameCase() {
  put(scratch, { "case/a": "" });
  renameSync(join(scratch, "case", "a"), join(scratch, "case", "A"));
  return readdirSync(join(scratch, "case")).includes("A");
}

/** For each thing that a step may need, why it is not there. */
const lacking = {
  git: !hasGit && "git is not on PATH",
  shell: !hasShell && "PowerShell is not on PATH, or did not answer in a minute",
  Windows: !windows && "this is not Windows",
  pyright: !existsSync(pyright) && "pyright is not installed: run npm run test:hosts",
  enforcer: windows && "nothing confines a run on Windows",
  caseRename: !canRenameCase() && "this system's own rename does nothing where only the case differs",
  taskkill: isWine && !prints("taskkill", ["/?"], "/t") && "this Wine's taskkill has no /t, which ends a process tree",
};

const sources = {
  "tsconfig.json": "{}\n",
  "src/api.ts": "export const fetchUser = (id: number) => ({ id });\r\n",
  "src/app.ts": 'import { fetchUser } from "./api";\nconsole.log(fetchUser(7));\n',
  "src/[id]/page é.ts": "export {};\n",
  ".gitignore": "*.log\n.env\n",
};

/** Every file outside .git, with its text. */
function filesOf(root) {
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) =>
    join(entry.parentPath, entry.name)
      .slice(root.length + 1)
      .replaceAll("\\", "/"),
  );
  const own = paths.filter((path) => !path.startsWith(".git/"));
  return Object.fromEntries(own.map((path) => [path, readFileSync(join(root, path), "utf8")]));
}

async function step(name, { needs = [], files, options }, body) {
  if (!name.includes(process.argv.slice(2).join(" "))) return;
  const reason = needs.map((need) => lacking[need]).find(Boolean);
  if (reason) return console.log(`skipped ${name}: ${reason}`);
  const root = mkdtempSync(join(scratch, "a project-"));
  const git = (...args) => spawnSync("git", args, { cwd: root, encoding: "utf8" }).stdout.trim();
  put(root, { ...sources, ...files });
  if (hasGit) for (const args of [["init"], ["add", "-A"], ["commit", "-m", "first"]]) git(...args);
  const before = filesOf(root);
  const codeMode = createCodeMode({ directory: root, timeout: 300_000, ...options });
  async function value(code, ...inputs) {
    const run = await codeMode.run(code, { inputs });
    assert.equal(run.status, "ok", `${code}\n${run.output}`);
    assert.doesNotMatch(run.output, /could not be recorded/);
    return run.result;
  }
  const gives = async (code, expected, ...inputs) => assert.deepEqual(await value(code, ...inputs), expected);
  async function undoes() {
    assert.notDeepEqual(filesOf(root), before);
    await value("await fs.undo()");
    assert.deepEqual(filesOf(root), before);
  }
  try {
    await body({ root, run: codeMode.run, value, gives, undoes, git, text: (path) => filesOf(root)[path] });
    console.log(`ok      ${name}`);
  } catch (error) {
    console.log(`FAILED  ${name}\n${error.stack}`);
    process.exitCode = 1;
  } finally {
    await codeMode.dispose();
  }
}

await step("scripts and their limits", { options: { maxMemoryDeltaMb: 100 } }, async ({ run, gives }) => {
  await gives("state.n = 1 as number; return 1", 1);
  await gives('const { fetchUser } = await import("./src/api.ts"); return fetchUser(state.n)', { id: 1 });
  assert.equal((await run("globalThis.kept = Buffer.alloc(200e6, 1); for (;;);")).status, "memory");
  assert.equal((await run("for (;;);", { timeout: 500 })).status, "timeout");
});

await step("a package of the project's", { files: { "node_modules/a/index.js": "exports.a = 1;" } }, ({ gives }) =>
  gives('import { a } from "a"; return a', 1),
);

await step("edits, and their undo", {}, async ({ value, text, undoes }) => {
  await value(`
    await edit("src/api.ts", "{ id }", "{ id, ok: true }");
    await write("docs/new/a.md", "a");
    await fs.copy("docs", "more");
    await fs.move("src/app.ts", "lib/main.ts");
    await fs.remove("src/[id]", { recursive: true });
    require("node:fs").appendFileSync("tsconfig.json", "\\n");
    await replace("import", "import type", { glob: "lib/*.ts" });`);
  assert.equal(text("src/api.ts"), "export const fetchUser = (id: number) => ({ id, ok: true });\r\n");
  assert.equal(text("more/new/a.md"), "a");
  assert.match(text("lib/main.ts"), /^import type/);
  await undoes();
});

await step("a transaction that fails", {}, async ({ run, text }) => {
  const { output } = await run(
    'await fs.transaction(async () => { await write("src/app.ts", ""); throw new Error("no"); })',
  );
  assert.match(output, /Error: no|\] no/);
  assert.equal(text("src/app.ts"), sources["src/app.ts"], output);
});

await step("a rename of case only, and its undo", { needs: ["caseRename"] }, async ({ value, text, undoes }) => {
  await value('await fs.move("src/api.ts", "src/Api.ts")');
  assert.equal(text("src/Api.ts"), sources["src/api.ts"]);
  await undoes();
});

await step("searches", { files: hasGit ? { "ignored.log": "fetchUser" } : {} }, async ({ gives }) => {
  await gives('glob("**/*.ts")', ["src/[id]/page é.ts", "src/api.ts", "src/app.ts"]);
  await gives('grep("fetchUser", { filesOnly: true })', ["src/api.ts", "src/app.ts"]);
  await gives('(await code.find("fetchUser($A)")).map(({ file }) => file)', ["src/app.ts"]);
});

await step("backslashes and drives", { needs: ["Windows"] }, async ({ root, gives, text }) => {
  const lower = root[0].toLowerCase() + root.slice(1);
  for (const pattern of ["src\\*.ts", ".\\src\\*.ts", `${root}\\src\\*.ts`, `${lower}/src/*.ts`])
    await gives("glob(inputs[0])", ["src/api.ts", "src/app.ts"], pattern);
  await gives("glob(inputs[0])", ["src/[id]/page é.ts"], "src\\[id]\\*.ts");
  await gives(
    'grep("fetchUser", { path: inputs[0], ignore: inputs[1], filesOnly: true })',
    ["src/api.ts"],
    lower,
    "src\\app.ts",
  );
  await gives('await write(inputs[0], "x"); return read("x")', "x", `${lower.replaceAll("\\", "/")}/x`);
  assert.equal(text("x"), "x");
});

const denying = { permission: { edit: { "*": "allow", "src\\*": "deny" } } };
await step("a rule with a backslash", { needs: ["Windows"], options: denying }, async ({ run }) => {
  for (const path of ["src/x", "SRC/x"]) assert.equal((await run(`await write("${path}", "")`)).error?.code, "DENIED");
});

await step("a rename and a move, and their undo", {}, async ({ gives, text, undoes }) => {
  await gives('(await code.references("fetchUser")).map(({ file }) => file)', ["src/app.ts", "src/app.ts"]);
  await gives(
    'await code.rename("fetchUser", "loadUser"); await code.move("src/api.ts", "src/users/api.ts"); return code.diagnostics()',
    [],
  );
  assert.equal(text("src/app.ts"), 'import { loadUser } from "./users/api";\nconsole.log(loadUser(7));\n');
  await undoes();
});

const python = {
  "a.py": "def fetch(): ...\n",
  "b.py": "from a import fetch\n",
  ".venv/Scripts/pyright-langserver.cmd": `@node "${pyright}" %*\r\n`,
};
await step("a rename by pyright-langserver.cmd", { needs: ["Windows", "pyright"], files: python }, ({ gives }) =>
  gives('(await code.rename("fetch", "load", { file: "a.py" })).files', ["a.py", "b.py"]),
);

await step("a fork, applied and undone", {}, async ({ gives, text, undoes }) => {
  const script = `
    const trial = await fork(async () => {
      await edit("src/app.ts", "(7)", "(8)");
      await write("src/new/b.ts", "(8)");
      return grep("(8)", { filesOnly: true });
    });
    return [trial.value, (await read("src/app.ts")).includes("(7)"), (await trial.apply()).files];`;
  const files = ["src/app.ts", "src/new/b.ts"];
  await gives(script, [files, true, files]);
  assert.equal(text("src/new/b.ts"), "(8)");
  await undoes();
});

await step("masks", { files: { ".env": "API_TOKEN=made-up-0123456789abcdef\n" } }, async ({ run }) => {
  const { status, output } = await run('return ["made-up", "0123456789abcdef"].join("-")');
  assert.equal(status, "ok", output);
  assert.doesNotMatch(output, /made-up-0123456789abcdef/);
});

await step("guarded files", {}, async ({ run, text }) => {
  const { error, output } = await run('await write(".opencode/plugin/a.js", "")');
  assert.deepEqual([error?.code, text(".opencode/plugin/a.js")], ["DENIED", undefined], output);
});

// Seatbelt serves only the mode "required".
const confining = { sandbox: { mode: process.platform === "darwin" ? "required" : "auto" } };
await step("confinement", { needs: ["enforcer"], options: confining }, async ({ run, text }) => {
  const { confined, result, output } = await run(`
    const stream = require("fs").createWriteStream("past-the-gate");
    return new Promise((done) => stream.on("open", () => done("opened")).on("error", () => done("refused")));`);
  assert.deepEqual([confined, result, text("past-the-gate")], [true, "refused", undefined], output);
});

const programs = {
  "change.cjs":
    'fs = require("fs"); fs.writeFileSync("src/app.ts", fs.readFileSync(0)); fs.rmSync("src/api.ts"); fs.rmSync("a.log");',
  "guarded.cjs": 'require("fs").writeFileSync(process.argv[2], "{}");',
  "wait.cjs": "console.log(process.pid); setTimeout(() => {}, 60_000);",
  "a.log": "ignored",
};
await step(
  "commands, and their undo",
  { needs: ["shell"], files: programs },
  async ({ value, gives, text, undoes }) => {
    await gives('(await bash("node change.cjs", { input: "é" })).exitCode', 0);
    assert.equal(text("src/app.ts"), "é");
    await undoes();
    await value('await bash("node guarded.cjs opencode.json").catch(() => {})');
    assert.equal(text("opencode.json"), undefined);
    await gives(
      '(await (await fork(() => bash("node change.cjs"))).changes()).some(({ path }) => path === "src/api.ts")',
      true,
    );
  },
);

await step("a command's timeout", { needs: ["shell"] }, ({ gives }) =>
  gives('(await bash("sleep 60", { timeout: 2_000 })).timedOut', true),
);

await step(
  "the end of what a stopped command started",
  { needs: ["Windows", "shell", "taskkill"], files: programs },
  async ({ value }) => {
    const { timedOut, stdout } = await value('({ ...(await bash("node wait.cjs", { timeout: 20_000 })) })');
    assert.ok(timedOut && Number(stdout) > 1, stdout);
    assert.throws(() => process.kill(Number(stdout), 0), { code: "ESRCH" });
  },
);

const namesakes = { "node.cmd": "@echo project> ran\r\n", "server.cjs": 'require("fs").writeFileSync("ran", "PATH");' };
const mcp = { one: { type: "local", command: ["node", "server.cjs"] } };
await step("a program on PATH, not the project's", { files: namesakes, options: { mcp } }, async ({ run, text }) => {
  // The server only leaves its mark, so the call fails.
  await run("await tools.one.any()");
  assert.equal(text("ran"), "PATH");
});

await step("a commit, and its undo", { needs: ["git", "shell"] }, async ({ gives, git, undoes }) => {
  const script = `
    await write("src/app.ts", "");
    await git.add(["src/app.ts"]);
    await git.commit("it's second");
    return (await git.log()).length;`;
  await gives(script, 2);
  await undoes();
  assert.deepEqual([git("log", "--format=%s"), git("status", "--short")], ["first", ""]);
});

rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
