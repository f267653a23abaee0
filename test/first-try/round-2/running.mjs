import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { jsonText, objectOf, range, textOf } from "../lists.mjs";
import { addTests, serverSource } from "../setups.mjs";

const reviewed = ["lib/scan.js", "index.js", "lib/gone.js"];

export default [
  {
    id: "health-checks",
    tree: "picomatch",
    prompt: `Run each .js file in checks/ with node, with the environment variable STAGE set to \`ci\` and the text \`ping\`
      on its standard input. One of them hangs, so give each three seconds at most. Return an object from the file's
      name, without the folder, to its exit code, or to "timeout".`,
    setup(project) {
      const checks = {
        "stage.js": ["process.exit(process.env.STAGE === 'ci' ? 0 : 9)", 0],
        "input.js": ["process.exit(require('node:fs').readFileSync(0, 'utf8').trim() === 'ping' ? 0 : 8)", 0],
        "disk space.js": ["console.error('full'); process.exit(3)", 3],
        "queue.js": ["setTimeout(() => {}, 80000)", "timeout"],
      };
      project.put(objectOf(Object.entries(checks), ([name, [source]]) => [`checks/${name}`, source]));
      return objectOf(Object.entries(checks), ([name, [, outcome]]) => [name, outcome]);
    },
    expected: (_, outcomes) => ({ value: outcomes }),
  },
  {
    id: "fix-and-retest",
    tree: "semver",
    prompt: `functions/minor.js has a bug: it reads \`.patch\` where it should read \`.minor\`. Run
      \`node --test --test-reporter=tap\`, which ends with a summary that has the line \`# fail N\`, fix the bug, and run
      it again. Some tests fail for other reasons; leave those. Return { before, after }, the two numbers of failures.`,
    setup(project) {
      const failing = addTests(project);
      const right = project.read("functions/minor.js");
      project.put({ "functions/minor.js": right.replace(").minor", ").patch") });
      return { failing, right };
    },
    expected(project, { failing, right }) {
      const others = failing.filter(({ title }) => !title.startsWith("minor"));
      const broken = project.scan(/^test\/minor/, (text) => /\.(\d+)'\), (?!\1\))/.test(text));
      const value = { before: others.length + broken.length, after: failing.length };
      return { changes: { "functions/minor.js": right }, value };
    },
  },
  {
    id: "validate-with-source",
    tree: "zod",
    prompt: `schemas/user.ts exports the zod schema \`User\`, built on this project's own source; there is no build and no
      node_modules. Check each element of the array in users.json with \`User.safeParse\`. Return an array of
      { index, fields } for the invalid ones, in order, where fields is \`error.issues.map((i) => i.path.join("."))\`.`,
    setup(project) {
      const user = (i) => ({ name: i % 5 === 2 ? "" : `user ${i}`, age: i % 4 === 3 ? 1.5 : i });
      project.put({
        "users.json": jsonText(range(14).map(user)),
        "schemas/user.ts": textOf([
          'import { z } from "../src/v3/index.js";',
          "export const User = z.object({ name: z.string().min(1), age: z.number().int() });",
          "export type User = z.infer<typeof User>;",
        ]),
      });
    },
    expected(project) {
      const { z } = createRequire(import.meta.url)("zod/v3");
      const User = z.object({ name: z.string().min(1), age: z.number().int() });
      const value = project.json("users.json").flatMap((user, index) => {
        const { error } = User.safeParse(user);
        return error ? { index, fields: error.issues.map(({ path }) => path.join(".")) } : [];
      });
      return { value };
    },
  },
  {
    id: "continue-review",
    tree: "picomatch",
    earlier: `state.reviewed = new Set(${JSON.stringify(reviewed)})`,
    prompt: `An earlier call kept a Set of the paths that we have reviewed, under the name \`reviewed\`. Take the first two
      .js files of the project that are not in it, by path relative to the project in plain string order, and add them
      to it for later calls. Return an array of { file, bytes } for those two, in that order.`,
    setup: (project) => project.files(/\.js$/).filter((file) => !reviewed.includes(file)),
    expected: (project, left) => ({
      value: left.slice(0, 2).map((file) => ({ file, bytes: project.bytes(file).length })),
    }),
    async verify(_, { facts: left, later }) {
      assert.deepEqual(await later("return [...state.reviewed].sort()"), [...reviewed, ...left.slice(0, 2)].sort());
    },
  },
  {
    id: "preview-on-any-port",
    tree: "commander",
    prompt: `Start \`node preview.js\` with the environment variable THEME set to \`dark\`, and keep it running after you
      finish, because I want to open it. It picks a free port and, after a moment, prints
      \`listening on http://127.0.0.1:<port>\`. Return that URL. Leave no log file among the sources.`,
    setup: (project) => project.put({ "preview.js": serverSource(0, "{ theme: process.env.THEME }") }),
    expected: () => ({}),
    async verify(_, { value, later }) {
      assert.match(value, /^http:\/\/127\.0\.0\.1:\d+\/?$/);
      await later("return 1");
      const response = await fetch(value).catch(() => assert.fail("the server is no longer up"));
      assert.deepEqual(await response.json(), { theme: "dark" });
    },
  },
];
