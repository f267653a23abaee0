import { jsonText, objectOf, range, sum, textOf } from "../lists.mjs";

const counted = (changes) => ({ changes, value: Object.keys(changes).length });

export default [
  {
    id: "dollar-replacement",
    tree: "picomatch",
    prompt: `In the .js files of lib/, replace every occurrence of the exact text \`escape(input[0])\` by the exact text
      \`input[0].replace(/[$^]/g, '\\\\$&')\`. A line may have several. Return the total number replaced.`,
    setup(project) {
      project.append("lib/scan.js", "const pair = input => escape(input[0]) + escape(input[0]);\n");
      project.append("lib/parse.js", "const one = input => escape(input[0]) || escapeinput0;\n");
    },
    expected(project) {
      const parts = (text) => text.split("escape(input[0])");
      const changes = project.rewritten(/^lib\//, (text) => parts(text).join("input[0].replace(/[$^]/g, '\\\\$&')"));
      return { changes, value: sum(Object.keys(changes).map((file) => parts(project.read(file)).length - 1)) };
    },
  },
  {
    id: "add-extensions",
    tree: "semver",
    prompt: `In the .js files of functions/ and ranges/, add \`.js\` to the path of each \`require('…')\` that starts with a
      dot and does not already end in .js or .json. Return the number of files changed.`,
    expected(project) {
      const extend = (text) => text.replace(/(require\('\.[^']*)(?<!\.js|\.json)'\)/g, "$1.js')");
      return counted(project.rewritten(/^(functions|ranges)\/.*\.js$/, extend));
    },
  },
  {
    id: "tidy-file-names",
    tree: "commander",
    git: false,
    prompt: `Rename the files directly in \`docs/Screen Shots\`: lower-case the name, drop the characters ()[] and turn
      each run of spaces into one hyphen. No two collide. Return an object from old name to new name, without the
      folder, for the files whose name changed.`,
    setup(project) {
      const names = ["Help Output (1).PNG", "Écran  [final].png", "-v flag.png", "fine.png", "Usage.png"];
      project.put(objectOf(names, (name, index) => [`docs/Screen Shots/${name}`, Buffer.from([0x89, 0, 200 + index])]));
      return names;
    },
    expected(project, names) {
      const tidy = (name) =>
        name
          .toLowerCase()
          .replace(/[()[\]]/g, "")
          .replace(/ +/g, "-");
      const pairs = names.map((name) => [name, tidy(name)]).filter(([from, to]) => from !== to);
      const changes = pairs.flatMap(([from, to]) => [
        [`docs/Screen Shots/${from}`, null],
        [`docs/Screen Shots/${to}`, project.bytes(`docs/Screen Shots/${from}`)],
      ]);
      return { changes: Object.fromEntries(changes), value: Object.fromEntries(pairs) };
    },
  },
  {
    id: "retag-all-pages",
    tree: "devalue",
    prompt: `In every .md file under content/, at any depth, change the line that is exactly \`layout: legacy\` to
      \`layout: page\`. A file has at most one, and some have none. Return the number of files changed.`,
    setup(project) {
      const page = (index) =>
        `---\nlayout: ${index % 7 ? "legacy" : "legacy-wide"}\n---\nOnce layout: legacy ${index}\n`;
      project.put(objectOf(range(1500), (index) => [`content/${2010 + (index % 12)}/post-${index}.md`, page(index)]));
    },
    expected: (project) =>
      counted(project.rewritten(/^content\//, (text) => text.replace(/^layout: legacy$/m, "layout: page"))),
  },
  {
    id: "unix-line-ends",
    tree: "semver",
    anyOrder: true,
    prompt: `Some .js and .md files have CRLF line ends, on all lines or only some. Convert those to LF, and touch no other
      kind of file. Return the paths that you changed, relative to the project, in any order.`,
    setup(project) {
      project.put(project.rewritten(/^(README\.md|bin\/.*|ranges\/m.*)$/, (text) => text.replaceAll("\n", "\r\n")));
      project.append("index.js", "// pasted\r\n// typed\n");
      project.put({ "run.cmd": "@echo off\r\nnode bin/semver.js %*\r\n" });
    },
    expected(project) {
      const changes = project.rewritten(/\.(js|md)$/, (text) => text.replaceAll("\r\n", "\n"));
      return { changes, value: Object.keys(changes) };
    },
  },
  {
    id: "migrate-or-leave",
    tree: "commander",
    prompt: `Each folder in tenants/ has some .json files. Migrate each folder as a whole or not at all: in every file
      replace the text \`"schema": 1\` by \`"schema": 2\`, then run \`node validate.js tenants/<folder>\`; if that fails,
      the folder must end up exactly as it was. Return an object from folder name to true (migrated) or false.`,
    setup(project) {
      const owners = { north: ["a", "b", "c"], south: ["d", "", "f"], west: ["g"] };
      for (const [tenant, names] of Object.entries(owners)) {
        project.put(objectOf(names, (owner, i) => [`tenants/${tenant}/${i}.json`, jsonText({ schema: 1, owner })]));
      }
      project.put({
        "validate.js": textOf([
          "const folder = require('node:path').resolve(process.argv[2]);",
          "const all = require('node:fs').readdirSync(folder).map((name) => require(`${folder}/${name}`));",
          "process.exit(all.every(({ schema, owner }) => schema === 2 && owner) ? 0 : 1);",
        ]),
      });
      return objectOf(Object.entries(owners), ([tenant, names]) => [tenant, names.every(Boolean)]);
    },
    expected: (project, valid) => ({
      value: valid,
      changes: project.rewritten(/^tenants\//, (text, file) =>
        valid[file.split("/")[1]] ? text.replace('"schema": 1', '"schema": 2') : text,
      ),
    }),
  },
  {
    id: "insert-line",
    tree: "commander",
    prompt: `lib/command.js has one line that starts with \`class Command \`. Directly after it, insert the line
      \`static kind = 'command';\`, indented by two spaces. Return the number of the new line, counted from 1.`,
    expected(project) {
      const lines = project.lines("lib/command.js");
      const index = lines.findIndex((text) => text.startsWith("class Command ")) + 1;
      const text = textOf(lines.toSpliced(index, 0, "  static kind = 'command';"));
      return { changes: { "lib/command.js": text }, value: index + 1 };
    },
  },
  {
    id: "scaffold-package",
    tree: "execa",
    executable: ["packages/retry/bin/run.sh"],
    prompt: `Make packages/retry from the folder templates/package: copy all of it, hidden files, the binary icon.png
      and file modes included, and in the copy's other files replace every \`__NAME__\` by \`retry\`. Return the number
      of files in the new package.`,
    setup(project) {
      project.put({ "templates/package/bin/run.sh": "#!/bin/sh\necho __NAME__\n" }, 0o755);
      project.put({
        "templates/package/package.json": jsonText({ name: "__NAME__", bin: { __NAME__: "bin/run.sh" } }),
        "templates/package/.editorconfig": "# __NAME__\nroot = true\n",
        "templates/package/src/index.js": "export {};\n",
        "templates/package/icon.png": Buffer.from([0x89, 0x50, 0, 0xff, 0xfe]),
      });
    },
    expected: (project) =>
      counted(
        objectOf(project.files(/^templates\//), (file) => [
          file.replace("templates/package", "packages/retry"),
          file.endsWith(".png") ? project.bytes(file) : project.read(file).replaceAll("__NAME__", "retry"),
        ]),
      ),
  },
  {
    id: "patch-big-dump",
    tree: "picomatch",
    git: false,
    prompt: `dump.sql is about 40 MB. Exactly one line has the text \`'admin@old.test'\`. Change that to
      \`'admin@new.test'\`, and return the line's number, counted from 1.`,
    setup(project) {
      const line = 287_113;
      const mail = (index) => (index + 1 === line ? "admin@old.test" : `user${index}@old.test`);
      const rows = range(350_000).map((i) => `INSERT INTO users VALUES (${i}, '${mail(i)}', '${"ab".repeat(28)}');`);
      project.put({ "dump.sql": textOf(rows) });
      return line;
    },
    expected: (project, line) => ({
      changes: { "dump.sql": project.read("dump.sql").replace("'admin@old.test'", "'admin@new.test'") },
      value: line,
    }),
  },
];
