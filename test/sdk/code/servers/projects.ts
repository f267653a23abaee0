import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { descendants } from "../../../support/fixtures.js";
import { packageRoot } from "../../../support/machine.js";
import { folder } from "../../../support/project.js";

export const typescript5 = `${packageRoot}test/hosts/node_modules/typescript5`;
export const pyright = `${packageRoot}test/hosts/node_modules/pyright`;
export const fakeServer = fileURLToPath(new URL("fake-server.mjs", import.meta.url));

const native = `@typescript/typescript-${process.platform}-${process.arch}`;
const packages = {
  "no TypeScript": {},
  "TypeScript 5": { typescript: typescript5 },
  "TypeScript 7": {
    typescript: `${packageRoot}node_modules/typescript`,
    [native]: `${packageRoot}node_modules/${native}`,
  },
  pyright: { pyright },
};

/** Gives a project these packages, as npm would. */
export function install(root, what) {
  for (const [name, source] of Object.entries(packages[what]))
    cpSync(source, join(root, "node_modules", name), { recursive: true });
  if (what !== "pyright") return root;
  mkdirSync(join(root, "node_modules/.bin"));
  symlinkSync("../pyright/langserver.index.js", join(root, "node_modules/.bin/pyright-langserver"));
  return root;
}

export const projectWith = (what, files) => install(folder(files), what);

/** The processes of this test whose command line has `word`, less the sandbox's own. */
export const running = (word) =>
  descendants().filter(({ command }) => command.includes(word) && !/^\S*bwrap |warden\.cjs/.test(command));

export const places = (hits) => hits.map(({ file, line }) => `${file}:${line}`);

/** The tests are a project of their own, and a method and a local variable have the function's name. */
export const shop = {
  "package.json": '{ "type": "module" }',
  "tsconfig.json": '{ "compilerOptions": { "strict": true, "module": "nodenext", "types": [] }, "include": ["src"] }',
  "test/tsconfig.json": '{ "extends": "../tsconfig.json", "include": ["."] }',
  "src/users/load.ts": 'import { base } from "../base.js";\nexport function loadUser() { return base; }\n',
  "src/users/index.ts": 'export { loadUser } from "./load.js";\n',
  "src/base.ts": "export const base = 1;\n",
  "src/index.ts": 'import { loadUser } from "./users/index.js";\nexport { loadUser };\n',
  "src/app.ts": 'import { loadUser } from "./index.js";\nexport const api = { loadUser };\napi.loadUser();\n',
  "src/cache.ts": "export class Cache { loadUser() { return 2; } }\n// loadUser is cached\n",
  "test/load.test.ts":
    'import * as all from "../src/index.js";\nimport { loadUser as direct } from "../src/users/load.js";\nall.loadUser();\ndirect();\n',
};

/** The `lsp` option that gives Ruby the scripted server. */
export const fakeLsp = (...args) => ({ fake: { command: [fakeServer, ...args], extensions: [".rb"] } });
