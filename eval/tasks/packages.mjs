// The packages that tasks start from. Each has `lay`, which lays it out ready to run offline, and `verify`,
// which throws unless a task's hidden program passes and the package still does what it did.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { Project } from "../../test/first-try/project.mjs";
import { trees } from "../../test/real-work/trees.mjs";

const installed = fileURLToPath(new URL("../../node_modules/", import.meta.url));
const run = (project, file, ...args) => execa(file, args, { cwd: project.root, timeout: 120_000, stdin: "ignore" });

/** Replaces the first occurrence, and throws if a new version of the package has none. */
export function swap(project, file, before, after) {
  assert(project.read(file).includes(before), `${file} lacks ${before}`);
  project.put({ [file]: project.read(file).replace(before, () => after) });
}

/** A bug that one replacement plants and the opposite one mends. */
export const oneLineBug = (file, right, wrong) => ({
  kind: "bug",
  bug: (project) => swap(project, file, right, wrong),
  solve: (project) => swap(project, file, wrong, right),
});

/** The files in git's view that match, which leaves out the copied dependencies. */
export function sources(project, pattern) {
  const names = project.git("ls-files", "--cached", "--others", "--exclude-standard").split("\n");
  return names.filter((name) => pattern.test(name) && project.has(name));
}

export function rewrite(project, pattern, change) {
  for (const name of sources(project, pattern)) project.put({ [name]: change(project.read(name)) });
}

export function assertGone(project, pattern, text) {
  for (const name of sources(project, pattern)) assert(!text.test(project.read(name)), `${name} still has ${text}`);
}

/** A task on one of the packages. `bug` breaks the package before its only commit. */
export function taskOn(name, { kind, prompt, bug, check, solve }) {
  const { language, lay, verify } = packages[name];
  return {
    id: `${name}-${kind}`,
    kind,
    language,
    needs: trees[name].needs,
    prompt: prompt.replace(/\n +/g, " "),
    plant(project) {
      lay(project);
      bug?.(project);
      project.commit();
    },
    check: (project) => check(project, (...args) => verify(project, ...args)),
    solve,
  };
}

/** Copies the installed packages that a manifest depends on, and theirs. */
function copyDependencies(project, { dependencies, optionalDependencies }, from = "") {
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
    const found = [join(from, "node_modules", name), name].find((path) => existsSync(join(installed, path)));
    if (!found || (found === name && project.has(`node_modules/${name}`))) continue;
    if (found === name) project.copyPackage(name, `node_modules/${name}`);
    copyDependencies(project, JSON.parse(readFileSync(join(installed, found, "package.json"), "utf8")), found);
  }
}

const putJson = (project, name, value, indent = 2) =>
  project.put({ [name]: `${JSON.stringify(value, null, indent)}\n` });

/** Runs a module in the project without writing it there. */
const runModule = (project, code) =>
  run(project, process.execPath, "--input-type=module", "-e", `import assert from "node:assert/strict";\n${code}`);

/** These are published without their tests, so the scripts that would run those go, and `standing` stands in. */
const published = (name, standing) => ({
  language: "JavaScript",
  lay(project) {
    trees[name].plant(project);
    const { scripts: _scripts, devDependencies: _tools, ...manifest } = project.json("package.json");
    putJson(project, "package.json", manifest);
    project.put({ ".gitignore": "node_modules\n" });
    copyDependencies(project, manifest);
  },
  verify: (project, hidden = "") => runModule(project, `${standing}\n${hidden}`),
});

/** Works on a copy that has the tests as they were planted, whatever became of them since. */
async function withPlantedTests(project, isTest, adapt, work) {
  const copy = new Project(mkdtempSync(join(tmpdir(), "check-")));
  try {
    for (const name of sources(project, /./)) if (!isTest.test(name)) cpSync(project.path(name), copy.path(name));
    const first = project.git("rev-list", "--max-parents=0", "HEAD");
    const tests = project.git("ls-tree", "-r", "--name-only", first).split("\n");
    for (const name of tests.filter((each) => isTest.test(each))) {
      copy.put({ [name]: adapt(`${project.git("show", `${first}:${name}`)}\n`) });
    }
    await work(copy);
  } finally {
    rmSync(copy.root, { recursive: true, force: true });
  }
}

const semver = published(
  "semver",
  `import semver from "./index.js";
  import original from ${JSON.stringify(join(installed, "semver/index.js"))};
  import { spawnSync } from "node:child_process";
  const cli = (...args) => spawnSync(process.execPath, ["bin/semver.js", ...args], { encoding: "utf8" });
  const versions = ["1.2.3", "0.1.0", "2.0.0", "1.0.0-beta", "1.10.0+b", "1.10.0+a", "=1.2.4beta", "junk"];
  const outcome = (call) => { try { return String(call()); } catch (error) { return error.message; } };
  const same = (name, ...args) =>
    assert.equal(outcome(() => semver[name](...args)), outcome(() => original[name](...args)), name + JSON.stringify(args));
  for (const name of Object.keys(original)) assert.equal(typeof semver[name], typeof original[name], name);
  for (const options of [undefined, true, { includePrerelease: true }]) {
    for (const range of ["1.x", "^1.2.0", "~0.1", ">=1.0.0 <2 || 2.0.0", "1 - 2", "*", "^9", ">=1.2.4beta", "junk"]) {
      for (const name of ["validRange", "minVersion"]) same(name, range, options);
      for (const name of ["maxSatisfying", "minSatisfying"]) same(name, versions, range, options);
      for (const version of versions) for (const name of ["satisfies", "gtr", "ltr"]) same(name, version, range, options);
    }
  }
  assert.equal(cli("-r", "1.x", "1.10.0", "2.0.0", "1.2.3").stdout, "1.2.3\\n1.10.0\\n");`,
);

const commander = published(
  "commander",
  `import { Command, Option } from "./esm.mjs";
  const make = (...options) => {
    const command = new Command("app").exitOverride().configureOutput({ writeErr: (text) => (command.said += text) });
    command.said = "";
    for (const option of options) command.addOption(option);
    return command;
  };
  const parse = (command, ...args) => command.parse(args, { from: "user" }).opts();
  const usual = () => make(new Option("-s, --size <s>", "cup").choices(["s", "l"]).default("s"), new Option("--no-ice").conflicts("size"));
  assert.deepEqual(parse(usual()), { size: "s", ice: true });
  assert.deepEqual(parse(usual(), "-sl"), { size: "l", ice: true });
  assert.throws(() => parse(usual(), "--size=x"), { code: "commander.invalidArgument" });
  assert.throws(() => parse(usual(), "-sl", "--no-ice"), { code: "commander.conflictingOption" });
  assert(usual().helpInformation().includes('cup (choices: "s", "l", default: "s")'));`,
);

const execaPackage = published(
  "execa",
  `import { execa, execaSync } from "./index.js";
  const node = (code, options, start = execa) => start(process.execPath, ["-e", code], { reject: false, ...options });
  for (const start of [execa, execaSync]) {
    const result = await node("process.stdin.pipe(process.stdout); process.exitCode = 3", { input: "a\\r\\nb\\n\\nc", lines: true }, start);
    assert.deepEqual([result.stdout, result.exitCode, result.failed], [["a", "b", "", "c"], 3, true]);
  }`,
);

// All of zod's tests take minutes and more packages, so these stay.
const zodTests = /\/classic\/tests\/(array|error-utils|map|record|set|tuple)\.test\.ts$/;

const zod = {
  language: "TypeScript",
  lay(project) {
    trees.zod.plant(project);
    for (const name of project.files(/\/tests\//)) if (!zodTests.test(name)) rmSync(project.path(name));
    const devDependencies = { typescript: "*", vitest: "*" };
    const scripts = { test: "vitest run", typecheck: "tsc" };
    putJson(project, "package.json", { name: "zod", type: "module", scripts, devDependencies });
    project.put({
      ".gitignore": "node_modules\n",
      "vitest.config.js": `const source = (path) => new URL(\`./src/\${path}\`, import.meta.url).pathname;
const alias = { "zod/v4/core": source("core/index.ts"), "zod/v4": source("index.ts"), "zod/mini": source("mini/index.ts") };

export default { resolve: { alias }, test: { isolate: false } };
`,
    });
    copyDependencies(project, { dependencies: devDependencies });
    for (const name of ["tsc", "vitest"]) {
      const program = name === "tsc" ? "typescript/bin/tsc" : "vitest/vitest.mjs";
      project.put(
        { [`node_modules/.bin/${name}`]: `#!/bin/sh\nexec node "$(dirname "$0")/../${program}" "$@"\n` },
        0o755,
      );
    }
  },
  verify: (project, hidden) =>
    withPlantedTests(project, /\.test\.ts$/, String, async (copy) => {
      const imports =
        'import assert from "node:assert/strict";\nimport * as z from "zod/v4";\nimport * as mini from "zod/mini";';
      copy.put({ "hidden.test.js": `${imports}\ntest("hidden", () => {${hidden}});\n` });
      await run(copy, project.path("node_modules/.bin/vitest"), "run", "--globals");
      await run(copy, project.path("node_modules/.bin/tsc"));
    }),
};

const simplejson = {
  language: "Python",
  lay: trees.simplejson.plant,
  verify: (project, hidden) =>
    withPlantedTests(project, /^simplejson\/tests\//, String, async (copy) => {
      await run(copy, "python3", "-c", `import io, simplejson as json\n${hidden}`);
      await run(copy, "python3", "-m", "unittest", "discover", "-s", "simplejson/tests", "-t", ".");
    }),
};

const pflag = {
  language: "Go",
  lay(project) {
    trees.pflag.plant(project);
    // The vet step of `go test` refuses this line, and then no test runs.
    project.put(
      project.rewritten(/^flag_test\.go$/, (text) =>
        text.replace('Println("\\n" + defaultOutput)', 'Print("\\n" + defaultOutput)'),
      ),
    );
  },
  /** `hidden` is the body of a test, in which `f` is a new flag set and `want` compares printed values. */
  verify: (project, hidden, adapt = String) =>
    withPlantedTests(project, /_test\.go$/, adapt, async (copy) => {
      copy.put({
        "hidden_check_test.go": `package pflag
import ("fmt"; "io/ioutil"; "testing")
func TestHiddenCheck(t *testing.T) {
  fresh := func() *FlagSet { f := NewFlagSet("app", ContinueOnError); f.SetOutput(ioutil.Discard); return f }
  want := func(got interface{}, text string) { t.Helper(); if fmt.Sprint(got) != text { t.Fatalf("got %v, want %s", got, text) } }
  f := fresh()
  ${hidden}
}
`,
      });
      await run(copy, "go", "test", "-vet=off", ".");
    }),
};

const packages = { semver, commander, execa: execaPackage, zod, simplejson, pflag };
