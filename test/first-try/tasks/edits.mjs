import { posix } from "node:path";
import { jsonText, objectOf, range, sum, textOf } from "../lists.mjs";

const greeting = [
  "const greet = (name) => `Hello, ${name}!\\n`;",
  "const price = (text) => text.replace(/\\$(\\d+)/g, '$1 USD');",
  "module.exports = { greet, price };",
];

const counted = (changes) => ({ changes, value: Object.keys(changes).length });

export default [
  {
    id: "rename-function",
    tree: "zod",
    prompt: `Rename the identifier \`addIssueToContext\` to \`reportIssue\` in every .ts file, as a whole word only.
      Return { files, occurrences }: how many files changed, and how many occurrences were replaced in all.`,
    setup: (project) => project.put({ "src/v3/later.ts": "export const addIssueToContextLater = true;\n" }),
    expected(project) {
      const word = /\baddIssueToContext\b/g;
      const changes = project.rewritten(/\.ts$/, (text) => text.replace(word, "reportIssue"));
      const counts = Object.keys(changes).map((file) => project.read(file).match(word).length);
      return { changes, value: { files: counts.length, occurrences: sum(counts) } };
    },
  },
  {
    id: "licence-header",
    tree: "semver",
    prompt: `Put the line \`// SPDX-License-Identifier: ISC\` at the top of every .js file that does not have it yet. In a
      file that starts with a #! line it goes second. Add no blank line. Return the number of files changed.`,
    setup: (project) => project.put({ "internal/new.js": "// SPDX-License-Identifier: ISC\n'use strict'\n" }),
    expected(project) {
      const header = "// SPDX-License-Identifier: ISC\n";
      const add = (text) => (text.includes(header) ? text : text.replace(/^(#!.*\n)?/, `$1${header}`));
      const changes = project.rewritten(/\.js$/, add);
      return { changes, value: Object.keys(changes).length };
    },
  },
  {
    id: "move-module",
    tree: "semver",
    anyOrder: true,
    prompt: `Move internal/debug.js to support/log/debug.js (the folders are new; the file itself requires nothing), and
      mend every relative \`require('…')\` of it in the .js files. Those have no extension; keep that, and use the
      shortest relative path. Stage nothing. Return the paths of the files whose require you mended, in any order.`,
    expected(project) {
      const mended = project.rewritten(/\.js$/, (text, file) =>
        text.replace(/(?<=require\(')\.[^']*/g, (specifier) => {
          const folder = posix.dirname(file);
          if (posix.join(folder, specifier) !== "internal/debug") return specifier;
          return posix.relative(folder, "support/log/debug").replace(/^(?!\.)/, "./");
        }),
      );
      const moved = { "internal/debug.js": null, "support/log/debug.js": project.read("internal/debug.js") };
      return { changes: { ...mended, ...moved }, value: Object.keys(mended) };
    },
  },
  {
    id: "bump-version",
    tree: "execa",
    prompt: `Prepare the next minor release. Raise the version in package.json (x.y.z becomes x.(y+1).0) without
      changing any other byte of it, and in CHANGELOG.md change the one heading \`## Unreleased\` to \`## \` and the
      new version. Return { from, to }.`,
    setup: (project) =>
      project.put({ "CHANGELOG.md": "# Changes\n\n## Unreleased\n\n- Unreleased locks are freed.\n" }),
    expected(project) {
      const from = project.json("package.json").version;
      const [major, minor] = from.split(".");
      const to = `${major}.${Number(minor) + 1}.0`;
      const changes = {
        "package.json": project.read("package.json").replace(`"version": "${from}"`, `"version": "${to}"`),
        "CHANGELOG.md": project.read("CHANGELOG.md").replace("## Unreleased", `## ${to}`),
      };
      return { changes, value: { from, to } };
    },
  },
  {
    id: "windows-settings",
    tree: "commander",
    prompt: `Each .ini file in deploy/ has the line \`[cache]\` directly followed by the line \`enabled=false\`; other
      sections have such a line too. Make it \`enabled=true\` in [cache] only, and add the line \`ttl=60\` after it.
      The files are UTF-8; some were saved on Windows, with CRLF and perhaps a BOM, and each must keep its own line
      ends and BOM. Return the number of files changed.`,
    setup(project) {
      const lines = ["[log]", "enabled=false", "[cache]", "enabled=false", "[mail]", "from=Zoë"];
      project.put({
        "deploy/linux.ini": textOf(lines),
        "deploy/windows.ini": textOf(lines, "\r\n"),
        "deploy/from notepad.ini": `\uFEFF${textOf(lines, "\r\n")}`,
      });
    },
    expected(project) {
      const enable = (text) => text.replace(/\[cache\](\r?\n)enabled=false/, "[cache]$1enabled=true$1ttl=60");
      const changes = project.rewritten(/\.ini$/, enable);
      return { changes, value: Object.keys(changes).length };
    },
  },
  {
    id: "latin1-messages",
    tree: "commander",
    git: false,
    prompt: `i18n/fr.properties is in Latin-1 and must stay so. Change its line \`quit=Arrêter\` to
      \`quit=Fermer la fenêtre\`. Return the value of its key \`welcome\`, from the line \`welcome=…\`.`,
    setup(project) {
      const text = "welcome=Déjà de retour, Éloïse ?\nquit=Arrêter\nhelp=À propos\n";
      project.put({ "i18n/fr.properties": Buffer.from(text, "latin1") });
      return text;
    },
    expected: (_, text) => ({
      changes: { "i18n/fr.properties": Buffer.from(text.replace("Arrêter", "Fermer la fenêtre"), "latin1") },
      value: /welcome=(.*)/.exec(text)[1],
    }),
  },
  {
    id: "keep-if-green",
    tree: "semver",
    prompt: `Try two changes, one after the other, and keep each only if \`node smoke.js\` then exits with 0; otherwise
      its files must be exactly as before. I have uncommitted work in them. Change "limit": replace the whole word
      \`MAX_LENGTH\` by \`MAX_CHARS\` in the .js files of internal/ only. Change "options": replace the whole word
      \`parseOptions\` by \`readOptions\` in the .js files of internal/ and classes/. Return { limit, options }, each true
      if that change was kept.`,
    setup(project) {
      project.put({ "smoke.js": "process.exit(require('.').valid('1.2.3' + ' '.repeat(300)) === null ? 0 : 1)\n" });
      project.commit();
      project.append("internal/constants.js", "// work in progress\n");
    },
    expected: (project) => ({
      // classes/semver.js still asks for MAX_LENGTH, so the first change turns the length limit off.
      value: { limit: !project.read("classes/semver.js").includes("MAX_LENGTH"), options: true },
      changes: project.rewritten(/^(internal|classes)\//, (text) => text.replace(/\bparseOptions\b/g, "readOptions")),
    }),
  },
  {
    id: "write-snippet",
    tree: "picomatch",
    prompt: `Create examples/text/greet.js with exactly these three lines, each ending in a line break, and return the
      file's size in bytes.\n\n~~~\n${greeting.join("\n")}\n~~~`,
    expected: () => ({ changes: { "examples/text/greet.js": textOf(greeting) }, value: textOf(greeting).length }),
  },
  {
    id: "delete-source-maps",
    tree: "devalue",
    prompt: `Delete every file whose name ends in .map, including those in the git-ignored folder dist/, but none under
      node_modules/. Return { deleted, bytes }: how many files, and their total size.`,
    setup: (project) =>
      project.put({
        ".gitignore": "dist\nnode_modules\n",
        "dist/index.js": "export {};\n",
        "dist/index.js.map": '{"version":3}',
        "dist/esm/é.js.map": '{"version":3,"file":"é.js"}',
        "node_modules/left/index.js.map": "{}",
      }),
    expected(project) {
      const maps = project.files(/^(?!node_modules\/).*\.map$/);
      const value = { deleted: maps.length, bytes: sum(maps.map((file) => project.bytes(file).length)) };
      return { changes: objectOf(maps, (file) => [file, null]), value };
    },
  },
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
