// A running server must learn of every change that bears on its answers, whatever git thinks of the file.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { folder, git, put, repository } from "../../../support/project.js";

const importing = (path) => ({
  "tsconfig.json": '{ "compilerOptions": { "module": "preserve" }, "include": ["app.ts"] }',
  ".gitignore": "generated\n",
  "app.ts": `import { port } from "${path}";\nexport const next: number = port;\n`,
});
const declaring = (type) => `export declare const port: ${type};\n`;

function errorsOf(root) {
  const { value } = open(root);
  return async () => (await value('code.diagnostics("app.ts")')).map(({ line }) => line);
}

test.for([
  ["an ignored folder", repository],
  ["an ignored folder outside git", folder],
  [
    "an ignored repository",
    (files) => {
      const root = repository(files);
      git(root, "init", "-q", "generated");
      return root;
    },
  ],
])("a server learns of a file that is made, changed and removed in %s", async ([, make]) => {
  const root = make(importing("./generated/deep/api"));
  const errors = errorsOf(root);
  expect(await errors()).toEqual([1]);
  put(root, { "generated/deep/api.d.ts": declaring("number") });
  expect(await errors()).toEqual([]);
  put(root, { "generated/deep/api.d.ts": declaring("string") });
  expect(await errors()).toEqual([2]);
  rmSync(join(root, "generated/deep"), { recursive: true });
  expect(await errors()).toEqual([1]);
});

test.for(["untracked", "partly tracked"])("a server learns of a new package where node_modules is %s", async (kind) => {
  const older = { "node_modules/older/readme.txt": "older\n" };
  const root = repository({ ...importing("api"), ...(kind === "partly tracked" && older) });
  put(root, older);
  const errors = errorsOf(root);
  expect(await errors()).toEqual([1]);
  put(root, { "node_modules/api/index.d.ts": declaring("string") });
  expect(await errors()).toEqual([2]);
});
