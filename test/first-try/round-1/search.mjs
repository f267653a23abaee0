import { objectOf, range, seeded, sum, tally } from "../lists.mjs";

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
];
