import { posix } from "node:path";
import { objectOf, sum, textOf } from "../lists.mjs";

const greeting = [
  "const greet = (name) => `Hello, ${name}!\\n`;",
  "const price = (text) => text.replace(/\\$(\\d+)/g, '$1 USD');",
  "module.exports = { greet, price };",
];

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
];
