import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { measure } from "../../eval/measure.mjs";
import { tasks } from "../../eval/tasks/index.mjs";
import { bash } from "../../eval/tasks/tools.mjs";
import { ways } from "../../eval/ways.mjs";
import { needs, packageRoot } from "../support/machine.js";
import { script, startModel, toolResults } from "../support/model.js";
import { newHome, offlineEnvironment } from "../support/opencode.js";
import { folder, put } from "../support/project.js";

const slow = 300_000;
const smallEdit = tasks.find(({ id }) => id === "small-edit");

async function evaluate(args, options) {
  const out = join(folder(), "results.json");
  const command = [join(packageRoot, "eval/run.mjs"), "--task", "small-edit", "--out", out, ...args];
  const { exitCode, stdout, stderr } = await execa(process.execPath, command, { reject: false, ...options });
  expect(existsSync(out), stderr).toBe(true);
  return { exitCode, stdout: stdout.replace(/ +/g, " "), ...JSON.parse(readFileSync(out, "utf8")) };
}

test.for([1, 2])("one task is solved in five ways in OpenCode %i", { timeout: slow }, async (version, context) => {
  needs(context, `opencode${version}`);
  const { exitCode, stdout, runs, opencode } = await evaluate(["--opencode", String(version)]);
  expect(Number.parseInt(opencode, 10)).toBe(version);
  const command = version === 1 ? { bash: 1 } : { shell: 1 };
  expect(runs).toMatchObject(
    [{ edit: 1 }, command, command, { code_mode: 1 }, { code_mode: 1 }].map((tools) => {
      return { right: true, turns: 2, tools, finalMessage: "true", skillLoaded: false, outsideWrites: [] };
    }),
  );
  const [native, shell, shellAlone, codeMode, exclusive] = runs.map(({ bytes }) => bytes);
  expect(shell.firstRequest).toBe(native.firstRequest);
  expect(codeMode.firstRequest).toBeGreaterThan(native.firstRequest + 1000);
  expect(shellAlone.firstRequest).toBeLessThan(shell.firstRequest - 1000);
  expect(exclusive.sent).toBeLessThan(shell.sent);
  expect(native.sent).toBe(native.firstRequest + native.lastRequest);
  expect(stdout).toMatch(/^Scripted model.*\| small-edit \| 2 \(1\) \|/s);
  expect(exitCode).toBe(0);
});

test.for([1, 2])(
  "a false claim is wrong, and stray writes are listed (%i)",
  { timeout: slow },
  async (version, context) => {
    needs(context, `opencode${version}`);
    const elsewhere = join(folder(), "far.txt");
    function* careless() {
      yield [bash("touch ../beside ~/.note"), { tool: "write", input: { filePath: elsewhere, content: "x" } }];
      return true;
    }
    const run = await measure({ ...smallEdit, native: careless }, ways[0], { version });
    expect(run).toMatchObject({ right: false, complaint: expect.stringContaining("internal/constants.js differs") });
    expect(run.outsideWrites).toEqual([expect.stringMatching(/\/far\.txt$/), "../beside", "../home/.note"]);
  },
);

test("-m takes the provider from the user's config, and reports each way's outcome", {
  timeout: slow,
}, async (context) => {
  needs(context, "opencode1");
  const elsewhere = join(folder(), "far.txt");
  const patch = `*** Begin Patch\n*** Add File: ${elsewhere}\n+x\n*** End Patch`;
  const change = ["MAX_LENGTH = 256", "MAX_LENGTH = 512"];
  const model = await startModel((request) => {
    const asked = JSON.stringify(request.messages.filter(({ role }) => role === "user"));
    if (toolResults(request).length) return "Done.\n```json\ntrue\n```";
    if (asked.includes("one bash call")) return bash(`perl -pi -e 's/${change.join("/")}/' internal/constants.js`);
    if (!asked.includes("code_mode")) return { tool: "apply_patch", input: { patchText: patch } };
    const edit = script(`await edit("internal/constants.js", ...inputs)`, { inputs: change });
    return [{ tool: "skill", input: { name: "code-mode" } }, edit];
  });
  onTestFinished(() => model.close());

  // This user has the plugin installed, and a model to which OpenCode offers apply_patch.
  const home = newHome();
  const mine = { npm: "@ai-sdk/openai-compatible", options: { baseURL: model.url }, models: { "gpt-5": {} } };
  const config = { enabled_providers: ["mine"], provider: { mine }, plugin: [`file://${packageRoot}`] };
  put(home, {
    ".config/opencode/opencode.json": JSON.stringify({ ...config, lsp: false, formatter: false }),
    ".local/share/opencode/auth.json": JSON.stringify({ mine: { type: "api", key: "made-up" } }),
  });
  const { exitCode, stdout, runs } = await evaluate(["-m", "mine/gpt-5"], {
    env: offlineEnvironment(home),
    extendEnv: false,
  });

  expect(runs).toMatchObject([
    { way: "native", right: false, outsideWrites: [expect.stringMatching(/\/far\.txt$/)] },
    { way: "bash", right: true, skillLoaded: false, outsideWrites: [] },
    { way: "bashAlone", right: true, skillLoaded: false, outsideWrites: [] },
    { way: "codeMode", right: true, skillLoaded: true, outsideWrites: [] },
    { way: "exclusive", right: true, skillLoaded: true, outsideWrites: [] },
  ]);
  const offered = model.requests.map((request) => /code_mode/.test(JSON.stringify(request)));
  expect(offered).toEqual([...Array(6).fill(false), ...Array(4).fill(true)]);
  const canRead = model.requests.map(({ tools }) => tools.some((tool) => tool.function.name === "read"));
  expect(canRead).toEqual([true, true, false, true, false].flatMap((can) => [can, can]));
  expect(existsSync(join(home, ".local/share/opencode/opencode.db"))).toBe(false);
  expect(stdout).toMatch(/^Live model: mine\/gpt-5.*Tokens, native.*\| Right, of 1 \| 0 \| 1 \| 1 \| 1 \| 1 \|/s);
  expect(exitCode).toBe(1);
});
