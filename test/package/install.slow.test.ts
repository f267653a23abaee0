// The package as users get it.
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { fakeLsp, projectWith, shop, typescript5 } from "../sdk/code/servers/projects.js";
import { needs, packageRoot, programs } from "../support/machine.js";
import { script } from "../support/model.js";
import { runOpenCode } from "../support/opencode.js";
import { folder, git, put, text } from "../support/project.js";
import { copyOfSources, packed } from "./packed.js";

const slow = 600_000;
/** npm finds the user's registry and cache in the real home folder. */
const npm = (cwd, ...args) =>
  execa("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], {
    cwd,
    env: { HOME: process.env.TEST_REAL_HOME, NODE_EXTRA_CA_CERTS: process.env.TEST_REAL_CA_CERTS || undefined },
  });
const ownProgram = (name) => join(packageRoot, "node_modules/.bin", name);

async function consumerOf(...installArguments) {
  const root = folder({ "package.json": '{ "type": "module", "private": true }', "a.txt": "needle\n" });
  await npm(root, "install", ...installArguments);
  return root;
}

async function expectWorking(cwd) {
  const code =
    'return [(await grep("needle", { glob: "*.txt" })).length, (await bash("cat a.txt")).stdout, (await help("git")).length > 99]';
  put(cwd, {
    "main.js": `import { createCodeMode } from "opencode-code-mode";
      console.log(JSON.stringify(await createCodeMode({ directory: "." }).run(${JSON.stringify(code)})));`,
  });
  const outputs = [
    await execa(join(cwd, "node_modules/.bin/code-mode"), ["run", "--json", "-e", code], { cwd }),
    await execa(process.execPath, ["main.js"], { cwd }),
  ];
  for (const { stdout } of outputs) expect(JSON.parse(stdout)).toMatchObject({ result: [1, "needle\n", true] });
}

test("from a git URL, the command and the library work", { timeout: slow }, async () => {
  const copy = copyOfSources();
  git(copy, "init", "-q");
  git(copy, "add", "-A");
  git(copy, "commit", "-qm", "copy");
  await expectWorking(await consumerOf(`git+${pathToFileURL(copy)}`));
});

describe("from the tarball, with install scripts off", { timeout: 180_000 }, () => {
  let cwd: string;
  beforeAll(async () => {
    cwd = await consumerOf("--ignore-scripts", (await packed()).path);
    mkdirSync(join(cwd, "node_modules/@types"), { recursive: true });
    for (const name of ["@types/node", "vitest"]) {
      // npm may have installed it already, as a dependency's peer.
      const place = join(cwd, "node_modules", name);
      if (!existsSync(place)) symlinkSync(join(packageRoot, "node_modules", name), place);
    }
  }, slow);

  test("the command and the library work", () => expectWorking(cwd));

  test("the programs in the page on tools run as they are written", async () => {
    const pages = text(packageRoot, "docs/TOOLS.md");
    const outputs = [];
    for (const program of pages.match(/(?<=^```js\n).*?(?=^```)/gms)) {
      put(cwd, { "example.js": program });
      outputs.push((await execa(process.execPath, ["example.js"], { cwd })).stdout);
    }
    expect(outputs).toEqual([expect.stringContaining("[Return Value] 42")]);
  });

  test.for([
    ["Node", "no TypeScript"],
    [1, "TypeScript 5"],
    [2, "no TypeScript"],
  ])("on %s, code finds, rewrites, renames and moves in a project with %s", async ([version, packages], context) => {
    needs(context, typescript5, ...(version === "Node" ? [] : [`opencode${version}`]));
    const directory = projectWith(packages, { ...shop, "a.rb": "" });
    const code = `await code.replace("return $A", "return -$A", { path: "src/cache.ts" });
      await code.rename("loadUser", "fetchUser", { file: "src/users/load.ts" });
      await code.move("src/users", "src/people");
      const errors = await code.diagnostics();
      return [(await code.find("all.fetchUser()")).length, ...errors.map(({ message }) => message)].join()`;
    const lsp = fakeLsp("works");
    lsp.fake.env = { GREETING: "hello" };
    if (version === "Node") {
      const config = join(folder({ "config.json": JSON.stringify({ lsp }) }), "config.json");
      const args = ["run", "--config", config, "-e", code];
      const { stdout } = await execa(join(cwd, "node_modules/.bin/code-mode"), args, { cwd: directory });
      expect(stdout).toContain("1,works hello undefined");
    } else {
      const plugin = join(cwd, "node_modules/opencode-code-mode");
      const replies = [script(code, { timeout: 110_000 })];
      const { results } = await runOpenCode({ version, directory, plugin, replies, config: { lsp } });
      expect(results[0]).toContain("1,works hello undefined");
    }
    expect(text(directory, "src/cache.ts")).toContain("loadUser() { return -2; }");
    expect(text(directory, "test/load.test.ts")).toContain('{ fetchUser as direct } from "../src/people/load.js"');
  });

  test.for([1, 2])("OpenCode %i loads each database driver from it", async (version, context) => {
    needs(context, `opencode${version}`);
    const plugin = join(cwd, "node_modules/opencode-code-mode");
    const directory = folder({ "empty.db": "" });
    const databases = {
      a: `postgres://me@/a?host=${directory}`,
      b: `mysql://me@localhost/b?socketPath=${directory}/b`,
    };
    const code = `const ask = (name) => db.query(name, "SELECT 1 AS one").catch((error) => error.message);
      return Promise.all(["empty.db", "a", "b"].map(ask))`;
    const { results } = await runOpenCode({
      version,
      directory,
      plugin,
      options: { databases },
      replies: [script(code)],
    });
    expect(results[0]).toMatch(/^\[Return Value\] \[\[\{"one":1\}\](,"db[^,]*cannot connect: a socket[^,]*){2}$/);
  });

  test("a consumer and a script file type-check, and their mistakes do not", async () => {
    const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2022", types: ["node"] };
    put(cwd, {
      "tsconfig.json": JSON.stringify({ compilerOptions, files: ["consumer.ts", "script.ts"] }),
      "consumer.ts": `import { createCodeMode, createSdk, type RunResult } from "opencode-code-mode";
        import plugin from "opencode-code-mode/server";
        import { createTestProject } from "opencode-code-mode/testing";
        import { z } from "zod";
        await using project = await createTestProject({ files: { a: "" }, timeout: 5 });
        export const typed: number = (await project.run<number>("1")).result;
        const tools = { db: { find: { description: "", input: z.object({ id: z.number() }), execute: () => 1 } } };
        export const run: RunResult = await createCodeMode({ directory: ".", tools }).run("1");
        export const found: string[] = [plugin.id, ...(await createSdk({ directory: "." }).glob("*"))];
        // @ts-expect-error
        createSdk({ directory: "." }).read(5);`,
      "script.ts": `/// <reference types="opencode-code-mode/globals" />
        export const lines: number[] = (await grep(inputs[0])).map((match) => match.line);
        await write(path.join(tmp, "a"), sdk.crypto.createHash("sha1").update((await $\`ls\`).stdout).digest());
        // @ts-expect-error
        await fs.readFileSync("a");`,
    });
    expect(await execa(ownProgram("tsc"), { cwd, reject: false })).toMatchObject({ stdout: "", exitCode: 0 });
  });

  test.for([
    ["vitest", ownProgram("vitest"), "run"],
    ["node:test", process.execPath, "--test"],
    ["bun:test", programs.bun, "test"],
  ])("createSdk works in a %s test", async ([runner, program, verb], context) => {
    if (runner === "bun:test") needs(context, "bun");
    const name = runner.replace(":", "-");
    put(cwd, {
      [`${name}.test.js`]: `import assert from "node:assert";
        import { test } from "${runner}";
        import { createSdk } from "opencode-code-mode";
        test("the SDK", ${runner === "vitest" ? "{ timeout: 60000 }, " : ""}async () => {
          const sdk = createSdk({ directory: "." });
          await sdk.write("${name}.out", "one");
          assert.equal((await sdk.bash("cat ${name}.out")).stdout, "one");
          assert.equal((await sdk.grep("one", { path: "${name}.out" })).length, 1);
          await sdk.edit("${name}.out", "one", "passed");
          await sdk.dispose();
        }${runner === "bun:test" ? ", 60000" : ""});`,
    });
    await execa(program, [verb, `./${name}.test.js`], { cwd });
    expect(text(cwd, `${name}.out`)).toBe("passed");
  });
});
