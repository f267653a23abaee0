import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { hasMounts, needs } from "../support/machine.js";
import { folder, put, text } from "../support/project.js";

let home = "";
const nodePackage = (path, body) => ({
  [`${path}/package.json`]: "{}",
  [`${path}/index.js`]: `module.exports = ${body};`,
});

function link(name, target) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  symlinkSync(target, join(home, name));
}

beforeEach((context) => {
  needs(context, "sandbox");
  home = folder({ "app/package.json": '{ "dependencies": { "later": "file:../later" } }' });
  setEnv({ HOME: home });
});

test("packages that the project links to are read by commands and imports, and cannot be changed", async () => {
  put(home, {
    ...nodePackage("lib", '"lib"'),
    "lib/.env": "KEY=1",
    ...nodePackage("mono/packages/ui", 'require("hoisted") + require("sibling")'),
    ...nodePackage("mono/node_modules/hoisted", '"hoisted"'),
    ...nodePackage("mono/packages/sibling", '"sibling"'),
    ...nodePackage("dev/tool", '"tool"'),
    ...nodePackage("later", '"later"'),
    "mono/notes": "hunter2",
  });
  link("app/node_modules/lib", "../../lib");
  link("app/node_modules/@corp/ui", "../../../mono/packages/ui");
  link("mono/node_modules/sibling", "../packages/sibling");
  // As `npm link` and `yarn link` make it.
  link("global/tool", "../dev/tool");
  link("app/node_modules/tool", join(home, "global/tool"));
  const { run, value } = open(join(home, "app"));
  const all = '[require("lib"), require("@corp/ui"), require("tool"), require("later")].join()';
  const command = `ln -s ../../later node_modules; node -p '${all}'; echo > ../lib/index.js; cat ../mono/notes`;
  const expected = "lib,hoistedsibling,tool,later";
  expect(await value("(await bash(inputs[0])).stdout", { inputs: [command] })).toBe(`${expected}\n`);
  expect(await value(all)).toBe(expected);
  expect(text(home, "lib/index.js")).toContain("lib");
  for (const read of ['require("lib/.env")', 'require("fs").readFileSync("../lib/.env", "utf8")'])
    expect((await run(read)).status).toBe("denied");
});

test("a link that a command has made, or that leads to no package, shows nothing until allowRead names it", async () => {
  put(home, { ...nodePackage("private", '"hunter2"'), "documents/a": "hunter2" });
  link("app/node_modules/documents", "../../documents");
  const root = join(home, "app");
  await open(root).value('bash("ln -s ../../private node_modules", { check: true })');
  const command = `cat node_modules/documents/a; node -p 'require("private")'`;
  const use = `(await bash(${JSON.stringify(command)})).stdout`;
  const { result, notes } = await open(root).run(use);
  const note = hasMounts ? /\/private is outside.*allowRead/ : /\/(private\/\S+|documents\/a) is outside.*allowRead/;
  expect([result, notes.join()]).toEqual(["", expect.stringMatching(note)]);
  expect((await open(root).run('require("private")')).status).toBe("denied");
  expect(await open(root, { sandbox: { allowRead: ["../private"] } }).value(use)).toBe("hunter2\n");
});

test("Python packages that are installed as editable are shown", async () => {
  const site = "app/.venv/lib/python3.11/site-packages";
  put(home, {
    "one/pyproject.toml": "",
    "one/src/one.py": "one ",
    "two/setup.py": "",
    "two/two/__init__.py": "two",
    "documents/a": "hunter2",
    [`${site}/__editable__.one-1.pth`]: `${home}/one/src\n${home}/documents\n`,
    [`${site}/__editable___two_1_finder.py`]: `MAPPING: dict[str, str] = {'two': '${home}/two/two'}\n`,
  });
  const { stdout } = await open(join(home, "app")).value(
    'bash("cat ~/one/src/one.py ~/two/two/__init__.py ~/documents/a")',
  );
  expect(stdout).toBe("one two");
});
