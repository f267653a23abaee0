// What should change is worked out with no language server, and each package's own checks run afterwards.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs, packageRoot } from "../../../support/machine.js";
import { folder, text } from "../../../support/project.js";
import { install, places, pyright } from "./projects.js";

const timeout = 240_000;
const textsOf = (root, pattern) =>
  Object.fromEntries(glob.sync(pattern, { cwd: root }).map((name) => [name, text(root, name)]));
const mapTexts = (texts, change) =>
  Object.fromEntries(Object.entries(texts).map(([name, content]) => [name, change(content, name)]));
const output = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

/** Zod's version 3 with its tests, which are a project of their own, and version 4's core for its namesakes. */
function zod() {
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", skipLibCheck: true, types: ["node"] };
  const root = folder({
    ".gitignore": "node_modules\n",
    "package.json": JSON.stringify({ name: "zod", type: "module", exports: { "./v3": "./src/v3/index.ts" } }),
    "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"], exclude: ["src/v3/tests"] }),
    "src/v3/tests/tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  // These need packages that zod does not bring.
  const ignore = ["**/benchmarks/**", "v4/**/tests/**", "**/{language-server,standard-schema}*.{test,source}.ts"];
  const from = join(packageRoot, "node_modules/zod/src");
  for (const name of glob.sync(["v3/**", "v4/{core,locales}/**"], { cwd: from, ignore }))
    cpSync(join(from, name), join(root, "src", name));
  mkdirSync(join(root, "node_modules"));
  for (const name of ["vitest", "@types"])
    symlinkSync(join(packageRoot, "node_modules", name), join(root, "node_modules", name));
  return root;
}

test("in zod, two renames and a move change exactly the right places, and its checks pass", { timeout }, async () => {
  const root = zod();
  const { run, value } = open(root, { timeout, sandbox: { allowRead: [join(packageRoot, "node_modules")] } });
  const sources = () => textsOf(root, "src/**/*.ts");
  let expected = sources();

  // The method's namesakes are the string's own `trim` and the check's kind, in the same files.
  const method = await value('code.rename("ZodString.trim", "trimmed")');
  expected = mapTexts(expected, (content, name) => {
    if (name === "src/v3/types.ts") return content.replace("  trim() {", "  trimmed() {");
    return name === "src/v3/tests/string.test.ts" ? content.replaceAll(".trim()", ".trimmed()") : content;
  });
  expect(sources()).toEqual(expected);
  expect(method).toMatchObject({ files: ["src/v3/tests/string.test.ts", "src/v3/types.ts"], occurrences: 4 });
  expect(method.remaining.map(({ content }) => content.trim())).toContain("input.data = input.data.trim();");

  expect((await run('code.rename("assertEqual", "assertSame")')).error.code).toBe("AMBIGUOUS_MATCH");
  const { files } = await value('code.rename("assertEqual", "assertSame", { file: "src/v3/helpers/util.ts" })');
  const outsideComments = /(?<!\/\/.*)\bassertEqual\b/g;
  expected = mapTexts(expected, (content, name) =>
    name.startsWith("src/v3/") ? content.replace(outsideComments, "assertSame") : content,
  );
  expect(sources()).toEqual(expected);
  expect(files.length).toBeGreaterThan(20);

  await value('code.move("src/v3/helpers/util.ts", "src/v3/shared/tools.ts")');
  const { "src/v3/helpers/util.ts": moved, ...others } = expected;
  expected = mapTexts(others, (content, name) =>
    name.startsWith("src/v3/") ? content.replace(/(?<!\/\/.*)helpers\/util\.js/g, "shared/tools.js") : content,
  );
  const neighbour = "src/v3/helpers/parseUtil.ts";
  expected[neighbour] = expected[neighbour].replace('"./util.js"', '"../shared/tools.js"');
  expect(sources()).toEqual({ ...expected, "src/v3/shared/tools.ts": moved });

  const own = (name) => join(packageRoot, "node_modules/.bin", name);
  for (const project of [".", "src/v3/tests"]) expect(output(root, own("tsc"), "-p", project)).toBe("");
  const report = JSON.parse(output(root, own("vitest"), "run", "--no-isolate", "--maxWorkers=1", "--reporter=json"));
  expect(report.success).toBe(true);
  expect(report.numPassedTests).toBeGreaterThan(400);
});

const simplejson = "/usr/lib/python3/dist-packages/simplejson";

test("in simplejson, a rename changes exactly the right places, and its tests pass", { timeout }, async (context) => {
  needs(context, simplejson, pyright);
  const root = install(folder({ ".gitignore": "node_modules\n" }), "pyright");
  cpSync(simplejson, join(root, "simplejson"), { recursive: true, filter: (path) => !path.endsWith("__pycache__") });
  const sources = () => textsOf(root, "simplejson/**/*.py");
  const before = sources();
  const { run, value } = open(root, { timeout });
  const which = '{ file: "simplejson/__init__.py" }';

  const uses = places(await value(`code.references("loads", ${which})`));
  expect((await run(`code.rename("loads", "dumps", ${which})`)).error.message).toContain("dumps is taken");
  const { remaining, files } = await value(`code.rename("loads", "parse_text", ${which})`);
  // Its namesakes are pickle's, a test's method, a parameter, and the examples in docstrings.
  const meant = /(?<!^ *(>>>|\.\.\.) .*)(?<=json\.)loads\b|(?<=^def |^ {4}return |'load', ')loads\b/gm;
  expect(sources()).toEqual(mapTexts(before, (content) => content.replace(meant, "parse_text")));
  expect(files.length).toBeGreaterThan(15);
  expect(new Set(uses.map((place) => place.split(":")[0]))).toEqual(new Set(files));
  expect(remaining.map(({ content }) => content.trim())).toContain("e = pickle.loads(s)");

  expect((await run('code.move("simplejson/tool.py", "simplejson/cli.py")')).error.message).toContain("cannot move");
  const tested = output(root, "sh", "-c", "/usr/bin/python3 -B -m unittest discover -s simplejson/tests -t . 2>&1");
  expect(tested).toMatch(/^Ran \d{3} tests.*\n\nOK/m);

  await value(`bash("echo 'import simplejson; simplejson.loads(1)' > late.py")`);
  expect(await value('code.diagnostics("late.py")')).toMatchObject([{ message: expect.stringContaining("loads") }]);
});
