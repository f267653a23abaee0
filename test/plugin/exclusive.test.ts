import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { readFormatterSetting } from "../../src/plugin/opencode/exclusive/formatter-config.js";
import { formattersOf } from "../../src/plugin/opencode/exclusive/formatters.js";
import { runCli, setEnv } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { offlineEnvironment } from "../support/opencode.js";
import { folder, put, text } from "../support/project.js";

const spec = pathToFileURL(packageRoot.replace(/\/$/, "")).href;
const globalConfig = ".config/opencode/opencode.jsonc";
const on = { exclusive: true };

function inHome(config, args, env) {
  const home = folder({ [globalConfig]: `// mine\r\n${JSON.stringify(config, null, 2)}` });
  const { status, stdout, stderr } = runCli(args, { cwd: folder(), env: { ...offlineEnvironment(home), ...env } });
  return { status, stdout, stderr, saved: text(home, globalConfig) };
}

test.for([
  [{}, { plugin: [[spec, on]] }],
  [{ plugin: ["other", spec] }, { plugin: ["other", [spec, on]] }],
  [{ plugin: [[spec]] }, { plugin: [[spec, on]] }],
  [{ plugin: [[spec, { timeout: 5 }]] }, { plugin: [[spec, { ...on, timeout: 5 }]] }],
  [{ plugin: [[spec, { exclusive: false }]] }, { plugin: [[spec, on]] }],
  [{ plugin: [[spec, on]] }, { plugin: [[spec, on]] }],
  [{ plugin: [[spec, { exclusive: ["build"] }]] }, { plugin: [[spec, { exclusive: ["build"] }]] }],
  [{ plugins: [spec] }, { plugins: [{ package: spec, options: on }] }],
  [{ plugins: [{ package: spec }] }, { plugins: [{ package: spec, options: on }] }],
  [{ plugins: [{ package: spec, options: {} }] }, { plugins: [{ package: spec, options: on }] }],
])("install --exclusive sets the option and keeps the rest (%#)", { tags: ["slow"] }, ([before, after]) => {
  const { status, stdout, saved } = inHome(before, ["install", "--exclusive"]);
  expect([status, parse(saved)]).toEqual([0, after]);
  expect(saved).toMatch(/^\/\/ mine\r\n/);
  expect(stdout).toMatch(/exclusive is (now|already) on/);
});

test("with exclusive, doctor warns only of formatters without a command", { tags: ["slow"] }, () => {
  function warning(options, ruff) {
    const config = { plugin: [[spec, options]], formatter: { ruff } };
    const findings = JSON.parse(inHome(config, ["doctor", "--json"], { PATH: folder() }).stdout);
    return findings.find(({ check }) => check === "formatter")?.detail;
  }
  expect(warning(on, { command: ["ruff"] })).toBeUndefined();
  expect(warning(on, {})).toContain("formatters without a command");
  expect(warning({}, { command: ["ruff"] })).toContain("sets formatters, which do not run");
});

test("OpenCode 2's formatters are merged from its configs, and a project's count only where OpenCode reads them", () => {
  const formatter = {
    gofmt: { command: ["{env:FORMATTER}", "$FILE"], environment: { A: "1" } },
    off: { command: ["off"], extensions: [".x"] },
    prettier: {},
  };
  put(process.env.HOME, { [globalConfig]: `\uFEFF// mine\r\n${JSON.stringify({ formatter })}` });
  const later = { gofmt: { environment: { B: "{file:b.txt}" } }, off: { disabled: true } };
  const root = folder({ "opencode.json": JSON.stringify({ formatter: later }), "b.txt": "2\n", "sub/x": "" });
  setEnv({ FORMATTER: "gofumpt" });
  const formatters = () => formattersOf(readFormatterSetting(join(root, "sub")));
  expect(formatters()).toEqual([
    { name: "gofmt", command: ["gofumpt", "$FILE"], environment: { A: "1", B: "2" }, extensions: [".go"] },
  ]);
  setEnv({ OPENCODE_DISABLE_PROJECT_CONFIG: "1" });
  expect(formatters().map(({ name }) => name)).toEqual(["gofmt", "off"]);
  setEnv({ OPENCODE_CONFIG_CONTENT: '{ "formatter": false }' });
  expect(formatters()).toEqual([]);
});
