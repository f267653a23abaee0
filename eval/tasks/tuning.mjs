// The tasks whose transcripts may be read to improve the product.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { assertGone, oneLineBug, rewrite, swap, taskOn } from "./packages.mjs";

export default [
  taskOn("semver", {
    prompt: `satisfies('1.0.0-beta', '1.x', { includePrerelease: true }) is true when I try it on its own, but false in
      our server, which also checks versions without that option. It should always be true. Please find out why and fix it.`,
    ...oneLineBug("classes/range.js", "FLAG_INCLUDE_PRERELEASE) |", "FLAG_INCLUDE_PRERELEASE) &"),
    check: (_project, verify) => verify(),
  }),

  taskOn("semver", {
    kind: "feature",
    prompt: `Add allSatisfying(versions, range, options) to go with maxSatisfying: it returns the matching versions as
      they were given, lowest first, or an empty array if the range is invalid. Also give the command line a --latest
      flag that prints only the highest match. Both need documenting.`,
    async check(project, verify) {
      await verify(`
        const given = ["1.10.0", "2.0.0", "v1.2.3", "junk", "1.5.0-rc.1"];
        assert.deepEqual(semver.allSatisfying(given, "1.x"), ["v1.2.3", "1.10.0"]);
        assert.deepEqual(semver.allSatisfying(given, "1.x", { includePrerelease: true }), ["v1.2.3", "1.5.0-rc.1", "1.10.0"]);
        assert.deepEqual(semver.allSatisfying(["=1.3.0", "=1.2.0"], "1.x", { loose: true }), ["=1.2.0", "=1.3.0"]);
        assert.deepEqual(semver.allSatisfying(given, "junk"), []);
        assert.equal(given[0], "1.10.0");
        for (const more of [[], ["--reverse"]]) {
          assert.equal(cli("--latest", ...more, "-r", "1.x", ...given).stdout, "1.10.0\\n");
        }
        assert.equal(cli("--latest", "-r", "9.x", ...given).status, 1);
        assert.match(cli("--help").stdout, /--latest/);`);
      assert.match(project.read("README.md"), /allSatisfying/);
    },
    solve(project) {
      project.put({
        "ranges/all-satisfying.js": `'use strict'

const satisfies = require('../functions/satisfies')
const sort = require('../functions/sort')

module.exports = (versions, range, options) => sort(versions.filter(v => satisfies(v, range, options)), options)
`,
      });
      swap(
        project,
        "index.js",
        "  maxSatisfying,",
        "  allSatisfying: require('./ranges/all-satisfying'),\n  maxSatisfying,",
      );
      const edit = (before, added) => swap(project, "bin/semver.js", before, added + before);
      edit("let reverse = false", "let latest = false\n\n");
      edit("      case '--rtl':", "      case '--latest':\n        latest = true\n        break\n");
      edit(
        "  versions\n    .sort",
        "  if (latest) {\n    versions = semver.rsort(versions, options).slice(0, 1)\n  }\n",
      );
      edit("-l --loose", "--latest\n        Print only the highest match\n\n");
      project.append(
        "README.md",
        "\n`allSatisfying(versions, range)` lists the matches. `--latest` prints the highest.\n",
      );
    },
  }),

  taskOn("commander", {
    kind: "feature",
    prompt: `I'd like to be able to deprecate an option, as in new Option('--old').deprecated('use --new'). It should
      keep working, but using it, on the command line or through its environment variable, writes a warning with the
      option and that message to the command's error output, once even if the option is repeated. The help should mark
      it as deprecated, and TypeScript users need the method too.`,
    async check(project, verify) {
      await verify(`
        const old = () => make(new Option("-o, --old <n>", "a number").default("0").env("APP_OLD").deprecated("use --new"));
        const warnings = (value, ...args) => {
          const command = old();
          assert.equal(parse(command, ...args).old, value);
          if (command.said) assert.match(command.said, /--old/);
          return command.said.split("use --new").length - 1;
        };
        assert.equal(warnings("0"), 0);
        assert.equal(warnings("2", "--old", "1", "-o2"), 1);
        process.env.APP_OLD = "7";
        assert.equal(warnings("7"), 1);
        assert.match(old().helpInformation(), /deprecated/i);
        assert.doesNotMatch(usual().helpInformation(), /deprecated/i);`);
      assert.match(project.read("typings/index.d.ts"), /\bdeprecated\(/);
    },
    solve(project) {
      const edit = (file, before, added) => swap(project, file, before, added + before);
      edit(
        "lib/option.js",
        "  conflicts(names) {",
        "  deprecated(message) {\n    this.deprecation = message;\n    return this;\n  }\n\n",
      );
      edit(
        "lib/help.js",
        "    if (option.envVar !== undefined) {",
        "    if (option.deprecation) extraInfo.push('deprecated');\n",
      );
      edit("typings/index.d.ts", "  conflicts(names:", "  deprecated(message: string): this;\n");
      edit(
        "lib/command.js",
        "    this._parseOptionsImplied();",
        `    for (const option of this.options) {
      if (option.deprecation && ['cli', 'env'].includes(this.getOptionValueSource(option.attributeName()))) {
        this._outputConfiguration.writeErr(option.flags + ' is deprecated: ' + option.deprecation + '\\n');
      }
    }
`,
      );
    },
  }),

  taskOn("execa", {
    prompt: `When I loop over a subprocess with for await, some lines come out with a piece of an earlier line stuck on
      the front. It only happens with programs that print a lot or print slowly, and the plain stdout of the same
      command is fine. Can you fix that?`,
    ...oneLineBug(
      "lib/transform/split.js",
      "previousChunks, line);\n\t\t\t\tpreviousChunks = '';\n",
      "previousChunks, line);\n",
    ),
    check: (_project, verify) =>
      verify(`
        const lines = [];
        for await (const line of node("for (let n = 0; n < 300; n++) console.log(n + 'x'.repeat(n % 50 ? 9 : 99999))")) {
          lines.push(line);
        }
        assert.equal(lines.length, 300);
        assert(lines.every((line, n) => line === n + "x".repeat(n % 50 ? 9 : 99999)), "a line is garbled");`),
  }),

  taskOn("execa", {
    kind: "refactor",
    prompt: `For the next major version, isMaxBuffer on results and errors becomes maxBufferExceeded, and isTerminated
      becomes killedBySignal. No aliases for the old names. Keep the internals and the types in step.`,
    async check(project, verify) {
      await verify(`
        for (const start of [execa, execaSync]) {
          const full = await node("console.log('x'.repeat(99))", { maxBuffer: 5 }, start);
          assert.equal(full.maxBufferExceeded, true);
          assert.match(full.shortMessage, /larger than 5/);
          const killed = await node("process.kill(process.pid)", {}, start);
          assert.deepEqual([killed.killedBySignal, killed.maxBufferExceeded], [true, false]);
          const fine = await node("", {}, start);
          assert.deepEqual([fine.killedBySignal, fine.maxBufferExceeded], [false, false]);
        }`);
      assertGone(project, /^(lib|types)\//, /\b(isMaxBuffer|isTerminated)\b/);
      for (const name of [/maxBufferExceeded/, /killedBySignal/])
        assert.match(project.read("types/return/result.d.ts"), name);
    },
    solve: (project) =>
      rewrite(project, /\.(js|ts|md)$/, (text) =>
        text.replace(/\bisMaxBuffer\b/g, "maxBufferExceeded").replace(/\bisTerminated\b/g, "killedBySignal"),
      ),
  }),

  taskOn("zod", {
    prompt: `Our form highlights the wrong fields. With z.array(z.object({ name: z.string() })) and a bad name in the
      second item, the issue's path is ["name", 1] where it used to be [1, "name"]. Plain nested objects look fine.`,
    ...oneLineBug("src/core/util.ts", ".path.unshift(path)", ".path.push(path)"),
    check: (_project, verify) =>
      verify(`
        const item = z.object({ name: z.string() });
        const path = (schema, value) => schema.safeParse(value).error.issues[0].path;
        assert.deepEqual(path(z.array(item), [{ name: "a" }, { name: 1 }]), [1, "name"]);
        assert.deepEqual(path(z.record(z.string(), z.tuple([item])), { k: [{}] }), ["k", 0, "name"]);
        assert.deepEqual(path(mini.object({ a: mini.object({ b: mini.string() }) }), { a: {} }), ["a", "b"]);`),
  }),

  taskOn("simplejson", {
    kind: "feature",
    prompt: `We read config files that people edit by hand, and they keep leaving a comma before the closing bracket or
      brace. Add an allow_trailing_comma option to load, loads and JSONDecoder, off by default. Things like [,] and
      [1,,] must stay errors. Don't worry about the C extension, we don't build it.`,
    check: (_project, verify) =>
      verify(`
text = '{"a": [1, [2,] , ],\\n "b": {"c": ",]",},\\n}'
value = {"a": [1, [2]], "b": {"c": ",]"}}
assert json.loads(text, allow_trailing_comma=True) == value
assert json.load(io.StringIO(text), allow_trailing_comma=True) == value
assert json.JSONDecoder(allow_trailing_comma=True).decode(text) == value
assert json.loads('{"a": 1,}', allow_trailing_comma=True, object_pairs_hook=list) == [("a", 1)]
def refused(text, **options):
    try: json.loads(text, **options)
    except json.JSONDecodeError: return True
assert refused('[1,]') and refused('{"a": 1,}')
for bad in ['[,]', '[1,,]', '{,}', '{"a": 1,,}', '[1,', '{"a": 1,', '[1,}', '{"a":,}']:
    assert refused(bad, allow_trailing_comma=True), bad`),
    solve(project) {
      const edit = (before, after) => swap(project, "simplejson/decoder.py", before, after);
      edit(
        "_ws=WHITESPACE_STR):\n    (s, end) = state\n    #",
        "_ws=WHITESPACE_STR, comma=False):\n    (s, end) = state\n    #",
      );
      edit(
        "_ws=WHITESPACE_STR):\n    (s, end) = state\n    v",
        "_ws=WHITESPACE_STR, comma=False):\n    (s, end) = state\n    v",
      );
      const next = "        if nextchar != '\"':\n            raise";
      edit(`end += 1\n${next}`, `end += 1\n        if comma and nextchar == '}':\n            break\n${next}`);
      const close = "\n    return values, end\n";
      edit(close, `        if comma and s[end:end + 1] == ']':\n            return values, end + 1\n${close}`);
      edit("object_pairs_hook=None):", "object_pairs_hook=None, allow_trailing_comma=False):");
      edit("import re\n", "import re\nfrom functools import partial\n");
      edit("parse_object = JSONObject", "parse_object = partial(JSONObject, comma=allow_trailing_comma)");
      edit("parse_array = JSONArray", "parse_array = partial(JSONArray, comma=allow_trailing_comma)");
    },
  }),

  taskOn("simplejson", {
    kind: "refactor",
    prompt: `We only support Python 3 now. Take the PY3 switches and the Python 2 branches behind them out of the encoder
      and the decoder, and get rid of our own fallback OrderedDict. Leave compat.py for now, since the tests use it.`,
    async check(project, verify) {
      assertGone(project, /^simplejson\/(en|de)coder\.py$/, /PY3|\bunicode\(|iteritems\(/);
      assertGone(project, /^simplejson\/\w+\.py$/, /import ordered_dict|ordered_dict import/);
      assert(!project.has("simplejson/ordered_dict.py"), "ordered_dict.py is still there");
      await verify(`
import collections
assert json.OrderedDict is collections.OrderedDict
assert json.loads(b'["\\xc3\\xa9"]') == ["\\xe9"]
assert json.dumps({b"k": [b"v"], "b": b"w"}) == '{"k": ["v"], "b": "w"}'`);
    },
    solve(project) {
      rewrite(project, /^simplejson\/(en|de)coder\.py$/, (text) =>
        text
          .replace(/^( +)if _PY3:\n((?:\1 .*\n)+)\1else:\n(?:\1 .*\n)+/gm, (_all, _indent, kept) =>
            kept.replace(/^ {4}/gm, ""),
          )
          .replace(/^( +)if not _PY3 and .*\n(?:\1 .*\n)+/gm, "")
          .replace(/ +_PY3=PY3,\n|_PY3 and |,\s+_PY3=PY3|, PY3|PY3, /g, ""),
      );
      rewrite(project, /^simplejson\/__init__\.py$/, (text) =>
        text
          .replace(/def _import_OrderedDict\(\):\n(?: .*\n)+/, "")
          .replace("OrderedDict = _import_OrderedDict()", "from collections import OrderedDict"),
      );
      rmSync(project.path("simplejson/ordered_dict.py"));
    },
  }),

  taskOn("pflag", {
    kind: "feature",
    prompt: `Add MarkRequired(name) to FlagSet, in the style of MarkHidden. If required flags weren't given, parsing should
      fail like any other parse error, with one error that names all of them. The usage text should say (required) on
      those flags.`,
    check: (_project, verify) =>
      verify(`
        has := func(text, part string) bool {
          for i := 0; i+len(part) <= len(text); i++ { if text[i:i+len(part)] == part { return true } }
          return false
        }
        declare := func() {
          f = fresh()
          f.StringP("host", "H", "", ""); f.Int("port", 80, ""); f.Bool("quiet", false, "")
          want(f.MarkRequired("host"), "<nil>"); want(f.MarkRequired("port"), "<nil>")
        }
        declare(); want(f.MarkRequired("nothing") != nil, "true")
        want(has(f.FlagUsages(), "(required)"), "true")
        for _, args := range [][]string{{}, {"--quiet"}, {"--", "x"}} {
          declare(); said := fmt.Sprint(f.Parse(args))
          want([]bool{has(said, "host"), has(said, "port"), has(said, "quiet")}, "[true true false]")
        }
        declare(); want(f.Parse([]string{"-H", "", "--port=80"}), "<nil>")
        declare(); want(f.Parse([]string{"--help"}) == ErrHelp, "true")`),
    solve(project) {
      const edit = (before, after) => swap(project, "flag.go", before, after);
      edit("type Flag struct {\n", "type Flag struct {\n\tRequired bool\n");
      const deprecated = "\t\tif len(flag.Deprecated) != 0 {";
      edit(deprecated, `\t\tif flag.Required {\n\t\t\tline += " (required)"\n\t\t}\n${deprecated}`);
      const parsed = "err := f.parseArgs(arguments, set)\n";
      edit(parsed, `${parsed}\tif err == nil {\n\t\terr = f.checkRequired()\n\t}\n`);
      project.put({
        "required.go": `package pflag

import "fmt"

// MarkRequired makes parsing fail unless the flag is given.
func (f *FlagSet) MarkRequired(name string) error {
	flag := f.Lookup(name)
	if flag == nil {
		return fmt.Errorf("flag %q does not exist", name)
	}
	flag.Required = true
	return nil
}

func (f *FlagSet) checkRequired() error {
	var missing []string
	f.VisitAll(func(flag *Flag) {
		if flag.Required && !flag.Changed {
			missing = append(missing, flag.Name)
		}
	})
	if missing == nil {
		return nil
	}
	return f.failf("required flags not set: %v", missing)
}
`,
      });
    },
  }),

  taskOn("pflag", {
    prompt: `A user reports that "app --filter=env=prod deploy" ends up with the filter set to "deploy" and no arguments.
      With a space after --filter it works. Please fix it and add a test.`,
    ...oneLineBug("flag.go", 'strings.SplitN(name, "=", 2)', 'strings.Split(name, "=")'),
    check: (_project, verify) =>
      verify(`
        filter := f.String("filter", "", "")
        want(f.Parse([]string{"--filter=env=prod", "deploy"}), "<nil>")
        want(*filter, "env=prod"); want(f.Args(), "[deploy]")
        want(f.Parse([]string{"--filter==a=b="}), "<nil>"); want(*filter, "=a=b=")`),
  }),
];
