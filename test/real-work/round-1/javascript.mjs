import assert from "node:assert/strict";
import { assertNone, linesWith, node, semverWorks, swap } from "../checks.mjs";

const js = /\.js$/;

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
];
