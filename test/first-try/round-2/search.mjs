import { posix } from "node:path";
import { objectOf, tally, textOf } from "../lists.mjs";

export default [
  {
    id: "require-closure",
    tree: "semver",
    anyOrder: true,
    prompt: `Which files does ranges/subset.js need, directly or not? Follow each \`require('…')\` whose path starts with
      a dot; it names a .js file, with or without the extension, and there are cycles. Return their paths relative to
      the project, without ranges/subset.js itself, in any order.`,
    expected(project) {
      const seen = new Set(["ranges/subset.js"]);
      for (const file of seen) {
        for (const [, specifier] of project.read(file).matchAll(/require\('(\.[^']*?)(\.js)?'\)/g)) {
          seen.add(posix.join(posix.dirname(file), `${specifier}.js`));
        }
      }
      return { value: [...seen].slice(1) };
    },
  },
  {
    id: "call-sites",
    tree: "commander",
    anyOrder: true,
    prompt: `Show me each line of the .js files in lib/ that contains the exact text \`this.error(\`, with the line before
      it. Return an array of { file, line, text, previous } in any order: the path relative to the project, the line
      number from 1, and the two lines, trimmed.`,
    expected: (project) => ({
      value: project
        .scan(/^lib\/.*\.js$/, (text) => text.includes("this.error("))
        .map(({ file, line, text }) => {
          return { file, line, text: text.trim(), previous: project.lines(file)[line - 2].trim() };
        }),
    }),
  },
  {
    id: "mentions-of-string",
    tree: "zod",
    prompt: `How many lines of the .ts files under src/ contain "string", in any mix of upper and lower case and also
      inside longer words? Return { total, byFolder }, where byFolder is an object from the folder directly under src/
      (such as "v3") to its count. Leave out folders with none, and files that lie directly in src/.`,
    expected(project) {
      const found = project.scan(/^src\/.+\/.*\.ts$/, (text) => /string/i.test(text));
      return { value: { total: found.length, byFolder: tally(found, ({ file }) => file.split("/")[1]) } };
    },
  },
  {
    id: "duplicate-assets",
    tree: "picomatch",
    git: false,
    anyOrder: true,
    prompt: `Find the files under assets/, at any depth, that have exactly the same bytes as another. Most are binary.
      Return an array of groups, each an array of two or more paths relative to the project, all in any order.`,
    setup(project) {
      // These differ only in a byte that is not valid UTF-8.
      const image = (byte) => Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, byte, 0]);
      const bytes = { "a.png": 255, "old/a (1).png": 255, "b.png": 254, "c.png": 253, ".cache/c": 253, "d/c.png": 253 };
      project.put(objectOf(Object.entries(bytes), ([name, byte]) => [`assets/${name}`, image(byte)]));
    },
    expected(project) {
      const files = project.files(/^assets\//);
      const groups = files.map((file) => files.filter((other) => project.bytes(other).equals(project.bytes(file))));
      return { value: groups.filter((group, index) => group.length > 1 && group[0] === files[index]) };
    },
  },
  {
    id: "staging-urls-in-build",
    tree: "devalue",
    anyOrder: true,
    prompt: `Did a staging address get into the build? Search the files under dist/, which git ignores and which are
      partly minified into very long lines, for URLs of the form \`https://<name>.staging.test\`, where the name is
      lower-case letters. Return an array of the distinct { file, url } pairs in any order, with paths relative to the
      project.`,
    setup(project) {
      const filler = project.read("src/stringify.js").replaceAll("\n", " ").repeat(8);
      project.append("src/index.js", "// https://source.staging.test\n");
      project.put({
        ".gitignore": "dist/\n",
        "dist/app.min.js": `${filler}"https://api.staging.test"${filler}"https://cdn.staging.test"`,
        "dist/chunks/login.js": 'open("https://auth.staging.test");\nopen("https://auth.staging.test");\n',
        "dist/clean.js": filler,
      });
    },
    expected(project) {
      const urls = (file) => [...new Set(project.read(file).match(/https:\/\/[a-z]+\.staging\.test/g))];
      return { value: project.files(/^dist\//).flatMap((file) => urls(file).map((url) => ({ file, url }))) };
    },
  },
  {
    id: "most-imported",
    tree: "execa",
    prompt: `Which modules under lib/ are imported by five or more .js files under lib/? Imports are written
      \`from '<relative path>.js'\`. Return an object from the module's path relative to the project to the number of
      distinct files that import it.`,
    expected(project) {
      const targets = project.files(/^lib\/.*\.js$/).flatMap((file) => {
        const specifiers = new Set(project.read(file).match(/(?<=from ')\.[^']+/g));
        return [...specifiers].map((specifier) => posix.join(posix.dirname(file), specifier));
      });
      return { value: Object.fromEntries(Object.entries(tally(targets)).filter(([, count]) => count >= 5)) };
    },
  },
  {
    id: "broken-links",
    tree: "commander",
    anyOrder: true,
    prompt: `Check the links \`[text](target)\` in the .md files under guide/. Skip targets that start with http or #. The
      others are relative to the file, may end in a #fragment, may have %20 for a space, and may name a folder. Return
      an array of { file, target } for those that lead nowhere, in any order, with the file's path relative to the
      project and the target as written.`,
    setup(project) {
      const pages = {
        "guide/index.md": { good: ["../Readme.md#options", "../lib", "more/first%20steps.md"], bad: ["../lib/cli.js"] },
        "guide/more/first steps.md": { good: ["#top", "https://example.com", "../index.md"], bad: ["index.md#a"] },
      };
      return Object.entries(pages).flatMap(([file, { good, bad }]) => {
        project.put({ [file]: textOf([...good, ...bad].map((target) => `See [this](${target}).`)) });
        return bad.map((target) => ({ file, target }));
      });
    },
    expected: (_, broken) => ({ value: broken }),
  },
];
