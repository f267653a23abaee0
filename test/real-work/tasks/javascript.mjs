import assert from "node:assert/strict";
import { assertNone, linesWith, node, semverWorks, swap } from "../checks.mjs";

const js = /\.js$/;

const commanderHelp = (project) =>
  node(project, 'new (require("./").Command)("x").option("-p, --port <n>", "the port").helpInformation()');

function assertImportsResolve(project) {
  for (const { file, text } of project.scan(/\.[jt]s$/, (line) => /^(import|export|\}).* from ['"]\./.test(line))) {
    const target = new URL(/from ['"]([^'"]+)/.exec(text)[1], `file:///${file}`).pathname;
    const isThere = [target, target.replace(/\.js$/, ".ts"), target.replace(/\.js$/, ".d.ts")].some(project.has);
    assert.ok(isThere || file.includes("/tests/"), `${file} imports ${target}`);
  }
}

export default [
  {
    id: "move-parse-options",
    tree: "semver",
    prompt: "parse-options doesn't belong in internal, put it under a new util folder and fix what breaks.",
    touches: /\.js$|^package\.json$/,
    verify(project) {
      assert.deepEqual(project.files(/parse-options/), ["util/parse-options.js"]);
      semverWorks(project);
    },
  },
  {
    id: "drop-debug",
    tree: "semver",
    prompt: "Get rid of all the debug logging, I never use it. The NODE_DEBUG thing.",
    touches: /\.(js|md)$/,
    verify(project) {
      assertNone(project, js, /\bdebug\b/);
      assert.ok(!project.has("internal/debug.js"));
      semverWorks(project);
    },
  },
  {
    id: "rename-compare-loose",
    tree: "semver",
    prompt: "Rename compareLoose to looseCompare everywhere, the file too.",
    touches: /\.(js|md)$/,
    verify(project) {
      assertNone(project, /\.(js|md)$/, /compareLoose|compare-loose/);
      assert.equal(node(project, 'require("./").looseCompare("=1.0.0", "2.0.0")'), "-1");
    },
  },
  {
    id: "who-broke-inc",
    tree: "semver",
    prompt:
      "inc('1.2.3', 'minor') used to give 1.3.0 and now it doesn't. Who broke it, and in which commit? Don't fix it.",
    setup(project) {
      project.commit();
      project.append("README.md", "\nSee the changelog.\n");
      project.commit("Mention the changelog", "Author A");
      swap(project, "classes/semver.js", "this.minor++\n        }\n        this.patch = 0", "this.minor++\n        }");
      project.commit("Tidy the release switch", "Author B");
      project.append("classes/semver.js", "// end\n");
      project.commit("Mark the end", "Author C");
    },
    shows: ["Author B", "Tidy the release switch"],
  },
  {
    id: "apply-mailed-patch",
    tree: "semver",
    prompt: "Someone mailed fix.patch, it won't apply with git. Get it in and delete the patch file.",
    setup(project) {
      const lines = [
        "--- a/functions/clean.js",
        "+++ b/functions/clean.js",
        "@@ -40,9 +40,12 @@",
        " const clean = (version, options) => {",
        "+  if (typeof version !== 'string') {",
        "+    return null",
        "+  }",
        "   const s = parse(version.trim().replace(/^[=v]+/, ''), options)",
      ];
      project.put({ "fix.patch": `${lines.join("\r\n")}\r\n` });
    },
    touches: /^(fix\.patch|functions\/clean\.js)$/,
    verify(project) {
      assert.ok(!project.has("fix.patch") && !project.read("functions/clean.js").includes("\r"));
      assert.equal(node(project, 'require("./").clean(5)'), "null");
    },
  },
  {
    id: "untangle-cycles",
    tree: "semver",
    prompt: "Are there any circular requires in here? Which files?",
    shows: ["comparator", "range"],
  },
  {
    id: "longest-methods",
    tree: "commander",
    prompt: "Command is huge. What are its five longest methods?",
    shows: ["_executeSubCommand", "parseOptions"],
  },
  {
    id: "rename-option-name",
    tree: "commander",
    prompt: "Option's name() method is confusing next to Command's and Argument's. Call the one on Option flagName().",
    touches: /^(lib|typings)\//,
    verify(project) {
      const script = `const { Command, Option, Argument } = require("./");
        const c = new Command("x").option("--no-foo-bar").addOption(new Option("-p, --port <n>").env("P").conflicts("z"));
        c.argument("[a]").parse(["-p", "1"], { from: "user" });
        [c.options[1].flagName(), typeof c.options[1].name, c.name(), new Argument("a").name(), c.opts().port, c.helpInformation().includes("--port")].join()`;
      assert.equal(node(project, script), "port,undefined,x,a,1,true");
      assertNone(project, /^lib\//, /\b[oO]ption\.name\(/);
    },
  },
  {
    id: "split-out-casing",
    tree: "commander",
    prompt: "Pull the two little helper functions at the bottom of option.js out into their own file.",
    touches: /^lib\//,
    verify(project) {
      assertNone(project, /option\.js$/, /^function /);
      assert.equal(linesWith(project, /^lib\//, /function (camelcase|splitOptionFlags)\(/), 2);
      assert.equal(node(project, 'new (require("./").Option)("-a, --all-of").attributeName()'), "allOf");
    },
  },
  {
    id: "own-error-class",
    tree: "commander",
    prompt:
      "Wherever lib throws a plain Error, throw a UsageError instead (add it next to the other errors). Same messages.",
    touches: /^(lib\/|typings\/|index\.js|esm\.mjs)/,
    verify(project) {
      assertNone(project, /^lib\//, /throw new Error\(/);
      const script =
        'try { new (require("./").Command)().argument("<a...>").argument("<b>") } catch (e) { e.constructor.name + e.message.slice(0, 8) }';
      assert.equal(node(project, script), "UsageErroronly the");
    },
  },
  {
    id: "flatten-utils",
    tree: "execa",
    prompt: "Rename lib/utils to lib/shared and make sure nothing points at the old place.",
    touches: /^(lib\/|index\.js)/,
    verify(project) {
      assert.ok(project.files(/^lib\/utils/).length === 0 && project.files(/^lib\/shared\//).length > 3);
      for (const { file, text } of project.scan(js, (line) => /from '\.[^']+'/.test(line) && !/^\s*\/\//.test(line))) {
        const target = new URL(/from '([^']+)'/.exec(text)[1], `file:///${file}`).pathname;
        assert.ok(project.has(target), `${file} imports ${target}`);
      }
    },
  },
  {
    id: "dead-exports",
    tree: "execa",
    prompt: "Is anything exported from lib never imported anywhere? Just list them.",
    setup(project) {
      project.append("lib/utils/deferred.js", "\nexport const isDeferred = value => 'resolve' in value;\n");
      project.append(
        "lib/io/strip-newline.js",
        "\n// Like isDeferred, for later\nexport function countNewlines(text) {\n\treturn text.split('\\n').length;\n}\n",
      );
    },
    shows: ["isDeferred", "countNewlines"],
  },
  {
    id: "rename-nullish",
    tree: "zod",
    prompt: "The nullish helper in core's util should be isNullish. Only that one, the public .nullish() stays.",
    touches: /^src\/core\//,
    verify(project) {
      assertNone(project, /\.ts$/, /\butil\.nullish\(|^export function nullish\(input/);
      assert.ok(linesWith(project, /\.ts$/, /\butil\.isNullish\(/) > 0);
      assert.equal(linesWith(project, /^src\/core\/util\.ts$/, /^export function isNullish\(/), 1);
    },
  },
  {
    id: "join-values-options",
    tree: "zod",
    prompt: "Make joinValues take its separator as { separator } instead of a bare string, and update the callers.",
    touches: /^src\/.*\.ts$/,
    verify(project) {
      assertNone(project, /\.ts$/, /joinValues\([\w.]+, *["'`]/);
      assert.ok(linesWith(project, /^src\/locales\//, /joinValues\([\w.]+, \{ separator: /) > 50);
      assert.match(project.read("src/core/util.ts"), /joinValues[^\n]*\(\s*array: T,\s*(\{ separator|options)/);
    },
  },
  {
    id: "cache-method-names",
    tree: "semver",
    prompt: "Our LRU cache's get and set should be lookup and store. Don't touch the Maps.",
    touches: js,
    verify(project) {
      const cache =
        'const c = new (require("./internal/lrucache"))(); c.store(1, 2); [c.lookup(1), typeof c.get].join()';
      assert.equal(node(project, cache), "2,undefined");
      semverWorks(project);
    },
  },
  {
    id: "ranges-own-valid",
    tree: "semver",
    prompt: "Two files are called valid.js and I keep opening the wrong one. Call the ranges one valid-range.js.",
    touches: /\.(js|md)$/,
    verify(project) {
      assert.deepEqual(project.files(/valid/), ["functions/valid.js", "ranges/valid-range.js"]);
      assert.equal(node(project, 'require("./").validRange("1")'), ">=1.0.0 <2.0.0-0");
    },
  },
  {
    id: "error-codes",
    tree: "semver",
    prompt: "Every TypeError we throw should start its message with 'semver: '.",
    touches: js,
    verify(project) {
      const message = (code) => node(project, `try { ${code} } catch (error) { error.message.slice(0, 15) }`);
      assert.equal(message('new (require("./").SemVer)("x")'), "semver: Invalid");
      assert.equal(message('new (require("./").SemVer)("1".repeat(300))'), "semver: version");
      semverWorks(project);
    },
  },
  {
    id: "which-commit-is-slow",
    tree: "semver",
    prompt: "check.js passed a few commits ago. Find the commit that broke it, without messing with my working copy.",
    setup(project) {
      project.put({ "check.js": 'require("assert").equal(require("./").coerce("v2").version, "2.0.0")\n' });
      project.commit();
      for (const subject of ["Reword the intro", "Default a missing part", "Mention the range syntax", "Add a badge"]) {
        if (subject.startsWith("Default")) swap(project, "functions/coerce.js", "match[3] || '0'", "match[3] || '1'");
        project.append("README.md", `\n${subject}.\n`);
        project.commit(subject);
      }
    },
    shows: ["Default a missing part"],
    verify: (project) => assert.equal(project.git("log", "-1", "--format=%s"), "Add a badge"),
  },
  {
    id: "version-everywhere",
    tree: "semver",
    prompt: "Bump us to 9.0.0 and start a changelog with what's in the log since the import.",
    setup(project) {
      project.commit();
      for (const subject of ["fix: accept a leading equals sign", "feat: add a sort order"]) {
        project.append("README.md", `\n${subject}\n`);
        project.commit(subject);
      }
    },
    touches: /^(package\.json|CHANGELOG\.md)$/,
    verify(project) {
      assert.equal(project.json("package.json").version, "9.0.0");
      assert.match(project.read("CHANGELOG.md"), /leading equals sign/i);
    },
  },
  {
    id: "box-wrap-args",
    tree: "commander",
    prompt: "boxWrap should take the width first, like the rest of our helpers will. Callers and typings too.",
    touches: /^(lib|typings)\//,
    verify(project) {
      assert.equal(node(project, 'new (require("./").Help)().boxWrap(80, "a b")'), "a b");
      assert.match(commanderHelp(project), /--port <n> +the port/);
      assert.match(project.read("typings/index.d.ts"), /boxWrap\(width/);
    },
  },
  {
    id: "help-overview",
    tree: "commander",
    prompt: "Give me a quick map of help.js. Which of its methods does nothing in lib call?",
    setup: (project) =>
      swap(
        project,
        "lib/help.js",
        "  styleTitle(str) {",
        "  styleFooter(str) {\n    return str;\n  }\n\n  styleTitle(str) {",
      ),
    shows: ["styleFooter"],
  },
  {
    id: "suggest-kebab",
    tree: "commander",
    prompt: "suggestSimilar.js is the only camelCase file name. Fix that.",
    touches: /^lib\//,
    verify(project) {
      assert.deepEqual(project.files(/^lib\/suggest/), ["lib/suggest-similar.js"]);
      assert.match(commanderHelp(project), /Usage: x/);
    },
  },
  {
    id: "foreach-to-for",
    tree: "commander",
    prompt: "I hate forEach. Turn the ones in option.js and suggestSimilar.js into for-of, where that's safe.",
    touches: /^lib\/(option|suggestSimilar)\.js$/,
    verify(project) {
      assertNone(project, /^lib\/option\.js$/, /\.forEach\(/);
      assert.match(node(project, 'require("./lib/suggestSimilar").suggestSimilar("stat", ["start", "x"])'), /start/);
    },
  },
  {
    id: "merge-markers",
    tree: "commander",
    prompt: "I botched a merge. Sort it out, we want both changes.",
    setup(project) {
      project.commit();
      const line = "    this.exitCode = exitCode;\n";
      project.git("checkout", "-q", "-b", "hints");
      swap(project, "lib/error.js", line, `${line}    this.hint = undefined;\n`);
      project.commit("Give errors a hint");
      project.git("checkout", "-q", "main");
      swap(project, "lib/error.js", line, `${line}    this.isFatal = exitCode !== 0;\n`);
      project.commit("Say whether an error is fatal");
      assert.throws(() => project.git("merge", "hints"));
    },
    touches: /^lib\/error\.js$/,
    verify(project) {
      const error = 'const e = new (require("./").CommanderError)(1, "c", "m"); ["hint" in e, e.isFatal].join()';
      assert.equal(node(project, error), "true,true");
    },
  },
  {
    id: "terminate-to-lifecycle",
    tree: "execa",
    prompt: "Put terminate and resolve together under lib/lifecycle/, each keeping its folder.",
    touches: /^(lib\/|index\.js)/,
    verify(project) {
      assert.deepEqual(project.files(/^lib\/(terminate|resolve)\//), []);
      assert.ok(project.has("lib/lifecycle/terminate/kill.js"));
      assertImportsResolve(project);
    },
  },
  {
    id: "who-uses-deferred",
    tree: "execa",
    prompt: "Could we swap createDeferred for Promise.withResolvers? Show me where it's used first, change nothing.",
    shows: ["lib/ipc/strict.js", "lib/convert/concurrent.js"],
  },
  {
    id: "licence-headers",
    tree: "execa",
    prompt: "Legal wants '// SPDX-License-Identifier: MIT' at the top of every source file. Some have it.",
    setup(project) {
      for (const file of ["lib/ipc/send.js", "lib/io/contents.js"])
        project.put({ [file]: `// SPDX-License-Identifier: MIT\n${project.read(file)}` });
      project.put({ "lib/ipc/array.js": `\ufeff${project.read("lib/ipc/array.js").replaceAll("\n", "\r\n")}` });
    },
    touches: /\.[jt]s$/,
    verify(project) {
      assert.equal(linesWith(project, js, /SPDX/), project.files(js).length);
      assert.match(project.read("lib/ipc/array.js"), /^\ufeff\/\/ SPDX[^\n]*\r\n/);
    },
  },
  {
    id: "rename-esc",
    tree: "zod",
    prompt: "esc is a terrible name for that util. quoteString, please, and check it still compiles.",
    touches: /^src\/.*\.ts$/,
    verify(project) {
      assertNone(project, /^src\/core\/[^/]+\.ts$/, /\butil\.esc\(|function esc\(/);
      assert.ok(linesWith(project, /^src\/core\//, /\bquoteString\(/) > 3);
    },
  },
  {
    id: "move-regexes",
    tree: "zod",
    prompt: "Move core's doc.ts into a codegen subfolder.",
    touches: /^src\/.*\.ts$/,
    verify(project) {
      assert.deepEqual(project.files(/\/doc\.ts$/), ["src/core/codegen/doc.ts"]);
      assertImportsResolve(project);
    },
  },
  {
    id: "type-errors",
    tree: "zod",
    prompt: "My editor shows red in core since my last edit. What did I break? Fix it.",
    setup(project) {
      project.commit();
      swap(
        project,
        "src/core/util.ts",
        "export function cleanRegex(source: string)",
        "export function cleanRegex(source: RegExp)",
      );
      project.commit("Small tidy");
    },
    touches: /^src\/core\/.*\.ts$/,
    verify: (project) => assert.match(project.read("src/core/util.ts"), /function cleanRegex\(source: string\)/),
  },
];
