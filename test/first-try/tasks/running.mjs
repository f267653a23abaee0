import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { jsonText, objectOf, range, textOf } from "../lists.mjs";
import { addTests, freePort, serverSource } from "../setups.mjs";

const lineCounts = (project) => objectOf(project.files(/^lib\/.*\.js$/), (file) => [file, project.lines(file).length]);

const reviewed = ["lib/scan.js", "index.js", "lib/gone.js"];

export default [
  {
    id: "failing-tests",
    tree: "semver",
    anyOrder: true,
    prompt: `Run the tests with \`node --test --test-reporter=tap\`. Some fail. None is nested, and each prints
      \`ok N - title\` or \`not ok N - title\`. Return { passed, failed }: the number that pass, and the titles of those
      that fail, in any order.`,
    setup: addTests,
    expected(project, failing) {
      const all = project.scan(/^test\//, (text) => text.startsWith("test("));
      return { value: { passed: all.length - failing.length, failed: failing.map(({ title }) => title) } };
    },
  },
  {
    id: "syntax-errors",
    tree: "picomatch",
    prompt: `Check each .js file in lib/ with \`node --check\`. Some names have spaces or a $. For a broken file, the first
      line that it prints on standard error is \`<absolute path>:<line>\`. Return an object from the path of each broken
      file, relative to the project, to that line number.`,
    setup(project) {
      project.append("lib/utils.js", "const = 1;\n");
      project.put({ "lib/old $copy.js": "'use strict';\n\nconst = 1;\n", "lib/fine copy.js": "'use strict';\n" });
    },
    expected(project) {
      const broken = project.scan(/^lib\//, (text) => text === "const = 1;");
      return { value: objectOf(broken, ({ file, line }) => [file, line]) };
    },
  },
  {
    id: "resolve-ranges",
    tree: "semver",
    prompt: `wanted.json is an object from package name to range, and published.json one from package name to an array
      of versions. Using this project's own \`maxSatisfying(versions, range)\`, return an object from each wanted name
      to the version that it resolves to, or null.`,
    setup(project) {
      const wanted = { a: "^1.2.0", b: "~0.3.1 || 2.x", c: ">=4", d: "1.0.0-rc.1 - 1.2.9" };
      const versions = ["0.3.4", "1.0.0-rc.2", "1.2.7", "1.10.0", "2.0.0-beta", "2.4.1", "3.0.0"];
      const published = objectOf(Object.keys(wanted), (name) => [name, versions]);
      project.put({ "wanted.json": jsonText(wanted), "published.json": jsonText(published) });
    },
    expected(project) {
      const { maxSatisfying } = project.require("index.js");
      const published = project.json("published.json");
      const wanted = Object.entries(project.json("wanted.json"));
      return { value: objectOf(wanted, ([name, range]) => [name, maxSatisfying(published[name], range)]) };
    },
  },
  {
    id: "remember-line-counts",
    tree: "execa",
    prompt: `Count the lines (as \`wc -l\` does) of each .js file under lib/. I will ask about them in later calls, so
      keep them for those, without writing a file, under the name \`lineCounts\`: a Map from the path relative to the
      project to the count. For now, return only the number of files.`,
    expected: (project) => ({ value: Object.keys(lineCounts(project)).length }),
    async verify(project, { later }) {
      assert.deepEqual(await later("return Object.fromEntries(state.lineCounts.entries())"), lineCounts(project));
    },
  },
  {
    id: "start-dev-server",
    tree: "semver",
    prompt: `Start the development server, \`node dev-server.js\`, and leave it running for me after you finish. It takes
      a moment to listen on 127.0.0.1, at the \`port\` in dev.json. Once it is up, return the parsed JSON that it
      answers to GET /health. Leave no log file among the sources.`,
    async setup(project) {
      const port = await freePort();
      const source = serverSource(port, "{ path: request.url, version: require('./package.json').version }");
      project.put({ "dev.json": jsonText({ port }), "dev-server.js": source });
      return port;
    },
    expected: (project) => ({ value: { path: "/health", version: project.json("package.json").version } }),
    async verify(_, { facts: port, later }) {
      await later("return 1");
      await assert.doesNotReject(fetch(`http://127.0.0.1:${port}/health`), "the server is no longer up");
    },
  },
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
