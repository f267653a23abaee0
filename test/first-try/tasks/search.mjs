import { posix } from "node:path";
import { objectOf, range, seeded, sum, tally, textOf } from "../lists.mjs";

export default [
  {
    id: "count-throws",
    tree: "execa",
    prompt: `Which errors does it throw? Count each occurrence of \`throw new X(\` in the .js files under lib/, by the
      class name X. Return an object from class name to count.`,
    expected(project) {
      const found = project.files(/^lib\/.*\.js$/).flatMap((f) => [...project.read(f).matchAll(/throw new (\w+)\(/g)]);
      return { value: tally(found, (match) => match[1]) };
    },
  },
  {
    id: "todo-owners",
    tree: "semver",
    anyOrder: true,
    prompt: `List the comments of the form \`TODO(owner): text\` in files of any kind, hidden folders included, but not
      in files that git ignores. Return an array of { file, line, owner } in any order, with paths relative to the
      project and lines counted from 1.`,
    setup(project) {
      project.append("classes/range.js", "// TODO(ana): cache this\n\n// TODO(bo): and this\n");
      project.append("functions/inc.js", "// TODO: nobody's\n// TODO(chidi): check the base\n");
      project.put({
        ".gitignore": "coverage/\n",
        "coverage/range.js.html": "// TODO(ana): cache this\n",
        ".github/workflows/ci.yml": "on: push\n# TODO(dana): add Windows\n",
      });
    },
    expected: (project) => ({
      value: project
        .scan(/^(?!coverage\/)/, (text) => /TODO\(\w+\):/.test(text))
        .map(({ file, line, text }) => ({ file, line, owner: /TODO\((\w+)/.exec(text)[1] })),
    }),
  },
  {
    id: "builtin-imports",
    tree: "execa",
    prompt: `Which of Node's built-in modules do the .js files under lib/ import? They are always written
      \`from 'node:name'\`, and an import may span several lines. Return an object from the specifier (such as
      "node:stream/promises") to the number of files that import it.`,
    expected(project) {
      const used = (file) => [...new Set(project.read(file).match(/(?<=from ')node:[^']+/g))];
      return { value: tally(project.files(/^lib\/.*\.js$/).flatMap(used)) };
    },
  },
  {
    id: "longest-files",
    tree: "zod",
    prompt: `Find the five longest .ts files under src/, leaving out everything inside a folder named tests. Count
      lines as \`wc -l\` does. Return an array of { file, lines }, longest first, with paths relative to the project.`,
    expected: (project) => ({
      value: project
        .files(/^(?!.*\/tests\/).*\.ts$/)
        .map((file) => ({ file, lines: project.read(file).split("\n").length - 1 }))
        .sort((a, b) => b.lines - a.lines)
        .slice(0, 5),
    }),
  },
  {
    id: "unused-exports",
    tree: "execa",
    anyOrder: true,
    prompt: `Find dead exports: each name declared by a line that starts \`export const NAME\` in a .js file under lib/
      and that occurs as a whole word in no other .js file of the project. Return the names as an array, in any order.`,
    setup(project) {
      project.append("lib/utils/deferred.js", "export const createDefer = () => {};\n");
      project.append("lib/io/iterate.js", "export const LEGACY_CHUNK = 1;\nconsole.assert(LEGACY_CHUNK);\n");
    },
    expected(project) {
      const words = project.files(/\.js$/).map((file) => [file, new Set(project.read(file).match(/\w+/g))]);
      const value = project
        .scan(/^lib\/.*\.js$/, (text) => /^export const \w/.test(text))
        .map(({ file, text }) => ({ file, name: /const (\w+)/.exec(text)[1] }))
        .filter(({ file, name }) => !words.some(([other, used]) => other !== file && used.has(name)))
        .map(({ name }) => name);
      return { value };
    },
  },
  {
    id: "fixture-census",
    tree: "picomatch",
    prompt: `The subfolders of fixtures/ hold a lot of .json files, each an object with a string \`kind\` and an array
      \`cases\`. Return { files, cases, byKind }: the number of those files, the total number of cases, and an object
      from kind to number of files.`,
    setup(project) {
      const { below, pick } = seeded(3);
      const all = range(1400).map(() => ({ kind: pick(["brace", "star", "extglob"]), cases: range(below(5)) }));
      project.put(objectOf(all, (item, index) => [`fixtures/set-${index % 9}/${index}.json`, JSON.stringify(item)]));
      return all;
    },
    expected: (_, all) => ({
      value: { files: all.length, cases: sum(all.map((f) => f.cases.length)), byKind: tally(all, (f) => f.kind) },
    }),
  },
  {
    id: "bracket-routes",
    tree: "devalue",
    prompt: `There is a demo site in site/. For each .js file anywhere under the folder \`site/(shop)/[id]\` (that is its
      real name), get the title from its line \`export const title = "…";\`. Return an object from the file's path,
      relative to the project, to the title.`,
    setup(project) {
      const names = ["[id]/page", "[id]/[...rest]/page", "[id]/my reviews/page", "i/page", "d/page", "page"];
      project.put(objectOf(names, (name, i) => [`site/(shop)/${name}.js`, `export const title = "Page ${i}";\n`]));
    },
    expected: (project) => ({
      value: objectOf(project.files(/^site\/\(shop\)\/\[id\]\//), (file) => [file, project.read(file).split('"')[1]]),
    }),
  },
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
