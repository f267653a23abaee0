// The documents' examples are run as they stand. "// →" gives the result of the script above it.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { open, runCli } from "./support/fixtures.js";
import { needs, packageRoot } from "./support/machine.js";
import { folder, put, repository, text } from "./support/project.js";

const page = (name) => readFileSync(join(packageRoot, name), "utf8");
const blocks = (name, language) =>
  Array.from(page(name).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms")), ([, code]) => code);
const project = () =>
  repository({
    ".gitignore": "node_modules\n",
    "package.json": '{ "name": "demo", "type": "module", "scripts": { "test": "node src/app.js" } }',
    "src/api.js": "export const fetchUser = (id) => ({ id });\n",
    "src/app.js": 'import { fetchUser } from "./api.js";\nconsole.log(fetchUser(1));\n',
  });

async function runScripts(name) {
  const { value } = open(project());
  expect(blocks(name, "ts").length).toBeGreaterThan(0);
  for (const code of blocks(name, "ts")) {
    const expected = /^\/\/ → (.*)$/m.exec(code)?.[1];
    const result = await value(code);
    if (expected) expect(result, code).toEqual(JSON.parse(expected));
  }
}

test.for(["README.md", "docs/SDK.md", "docs/UNDO.md", "docs/CODE.md"])(
  "the scripts in %s give what they say",
  runScripts,
);
test("the scripts in docs/FORKS.md give what they say", { tags: ["slow"] }, () => runScripts("docs/FORKS.md"));

test("the README shows the output that its script gives", { tags: ["slow"] }, async () => {
  const { output } = await open(project()).run(blocks("README.md", "ts")[0]);
  const withoutId = (shown) => shown.replace(/\(run \w+\)/, "(run ID)");
  expect(withoutId(page("README.md"))).toContain(withoutId(output).split("\n").slice(-5).join("\n"));
});

test("the README's example runs", { tags: ["slow"] }, () => {
  const [, file] = /cli\.js run (\S+)/.exec(JSON.parse(page("package.json")).scripts.example);
  expect(runCli(["run", file], { cwd: packageRoot }).stdout).toMatch(/^\d+ files\nfolder \| lines\nsrc\/\w+ \| \d+/);
});

test("the program for createSdk in docs/LIBRARY.md runs", { tags: ["slow"] }, () => {
  const root = project();
  mkdirSync(join(root, "node_modules"));
  symlinkSync(packageRoot, join(root, "node_modules/opencode-code-mode"));
  const programs = blocks("docs/LIBRARY.md", "js").filter((code) => code.includes("createSdk("));
  expect(programs).toHaveLength(1);
  put(root, { "main.mjs": programs[0] });
  execFileSync(process.execPath, ["main.mjs"], { cwd: root });
});

test("the options in docs/SECURITY.md are valid, and do what they say", async (context) => {
  needs(context, "bwrap");
  expect(blocks("docs/SECURITY.md", "json")).toHaveLength(2);
  const [rules, confinement] = blocks("docs/SECURITY.md", "json").map((json) => JSON.parse(json));

  const ruled = open(project(), rules);
  await ruled.value('await write("a.txt", ""); await bash("git status -s", { check: true })');
  expect((await ruled.run('await write("a.lock", "")')).error).toMatchObject({
    code: "DENIED",
    message: expect.stringContaining('"*.lock": "deny"'),
  });

  put(process.env.HOME, { "data/a": "shown" });
  const parent = folder({ "project/a": "", "shared-cache/a": "" });
  const confined = open(join(parent, "project"), confinement);
  await confined.value('await bash("cp ~/data/a ../shared-cache/a", { check: true })');
  expect(text(parent, "shared-cache/a")).toBe("shown");
});

test("the examples in the tool's description run", { tags: ["slow"] }, async () => {
  const { description, value, root } = open(project());
  const examples = description.split("\n\n").filter((part) => /^[^\n]*:\n(const|await|return) /.test(part));
  const [trials, ...untested] = examples.map((example) => example.replace(/.*\n/, ""));
  expect(untested).toEqual([]);
  const diffTo = (line) => `--- a/src/api.js\n+++ b/src/api.js\n@@ -1 +1 @@\n-${text(root, "src/api.js")}+${line}\n`;
  const inputs = ["export const other = 1;", "export const fetchUser = () => 2;"].map(diffTo);
  expect(await value(trials, { inputs })).toMatchObject({ files: ["src/api.js"] });
  expect(text(root, "src/api.js")).toBe("export const fetchUser = () => 2;\n");
});

test("the description has at most 4,096 characters, and its first 2,048 are enough to work with", () => {
  const { description } = open(project());
  expect(description.length).toBeLessThanOrEqual(4_096);
  const everyday = description.slice(0, description.indexOf("\n\nMore:"));
  expect(everyday.length).toBeLessThanOrEqual(2_048);
  for (const call of ["grep(", "read(", "edit(", "bash(", "code.", "fork(", "help("]) expect(everyday).toContain(call);
});

test("a call with wrong arguments is answered with its signature", async () => {
  const { error } = await open().run("await git.blame(5)");
  expect(error.hint).toBe("The call is git.blame(path: string, options?: { startLine?: number; endLine?: number }).");
});

test("docs/SDK.md names every global and each of their members", async () => {
  const names = await open().value(
    "[...Object.keys(sdk), ...[fs, git, search, code, job, scripts, scripts.service, sandbox].flatMap((part) => Object.keys(part))]",
  );
  const code = page("docs/SDK.md")
    .match(/`[^`\n]+`/g)
    .join(" ");
  expect(names.filter((name) => !code.split(/[^\w$]+/).includes(name))).toEqual([]);
});

test("every link between the documents leads somewhere", () => {
  const broken = [
    "README.md",
    "CHANGELOG.md",
    ...readdirSync(join(packageRoot, "docs"), { recursive: true })
      .filter((name) => name.endsWith(".md"))
      .map((name) => `docs/${name}`),
  ].flatMap((name) =>
    Array.from(page(name).matchAll(/\]\((?!http|…)([^)#]*)#?([^)]*)\)/g))
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(name), file) : name;
        if (!existsSync(join(packageRoot, target))) return true;
        const anchors = page(target)
          .match(/^#+ .*/gm)
          ?.map((title) =>
            title
              .toLowerCase()
              .replace(/^#+ |[^\w -]/g, "")
              .replaceAll(" ", "-"),
          );
        return anchor && !anchors.includes(anchor);
      })
      .map(([link]) => `${name} ${link}`),
  );
  expect(broken).toEqual([]);
});
