import assert from "node:assert/strict";
import { jsonText, objectOf } from "../lists.mjs";
import { addTests, freePort, serverSource } from "../setups.mjs";

const lineCounts = (project) => objectOf(project.files(/^lib\/.*\.js$/), (file) => [file, project.lines(file).length]);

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
];
