import { expect, test } from "vitest";
import { descendants, open } from "../support/fixtures.js";
import { repository, text, tree } from "../support/project.js";
import { kinds, openWith } from "./kinds.js";

const project = () =>
  repository({
    "tsconfig.json": '{ "compilerOptions": { "strict": true, "module": "nodenext" } }',
    "src/api.ts": "export const fetchUser = (id: number) => ({ id });\n",
    "src/app.ts": 'import { fetchUser } from "./api.js";\nconsole.log(fetchUser(1));\n',
    "src/other.ts": "const fetchUser = 1;\nexport default fetchUser;\n",
  });
const servers = () => descendants().filter(({ command }) => command.includes("--lsp"));

test.for(kinds)("%s: code acts on the fork, with a language server that ends with it", async (kind, context) => {
  const root = project();
  const before = tree(root);
  const { value } = openWith(context, kind, root, { timeout: 50_000 });
  const seen = await value(`
    const trial = await fork(async () => {
      await bash("sed s/1/2/ src/app.ts > src/new.ts");
      const replaced = await code.replace("console.log($A)", "void $A");
      const renamed = await code.rename("fetchUser", "loadUser", { file: "src/api.ts" });
      await code.move("src/api.ts", "src/lib/api.ts");
      await write("src/bad.ts", "export const n: number = '';\\n");
      return [replaced.files, renamed.files, (await code.diagnostics()).map(({ file }) => file)];
    });
    state.id = trial.id;
    const files = async (call) => [...new Set((await call).map(({ file }) => file))].sort();
    return [...trial.value, await files(trial.code.references("loadUser")), await files(code.find("console.log($A)"))];`);
  expect(seen).toEqual([
    ["src/app.ts", "src/new.ts"],
    ["src/api.ts", "src/app.ts", "src/new.ts"],
    ["src/bad.ts"],
    ["src/app.ts", "src/new.ts"],
    ["src/app.ts"],
  ]);
  expect([tree(root), servers().length > 0]).toEqual([before, true]);
  await value("await (await fork.open(state.id)).apply()");
  expect(text(root, "src/new.ts")).toBe('import { loadUser } from "./lib/api.js";\nvoid loadUser(2);\n');
  expect(text(root, "src/other.ts")).toContain("fetchUser");
  await expect.poll(servers).toEqual([]);
});

test("code.replace sees a run's pending changes and shares their prompt, and a language server waits for it", async () => {
  const asked = [];
  const ask = async ({ patterns }) => asked.push(patterns) > 0;
  const { value, root } = open(project(), { permission: { edit: "ask" }, ask, timeout: 50_000 });
  await value(`
    await write("src/new.ts", await read("src/app.ts"));
    await code.replace("console.log($A)", "void $A");
    await code.rename("fetchUser", "loadUser", { file: "src/api.ts" });`);
  expect(asked.map((patterns) => patterns.toSorted())).toEqual([
    ["src/app.ts", "src/new.ts"],
    ["src/api.ts", "src/app.ts", "src/new.ts"],
  ]);
  expect(text(root, "src/new.ts")).toContain("void loadUser(1)");
});
