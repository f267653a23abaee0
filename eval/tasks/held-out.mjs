// The tasks that are only measured. Whoever tunes the product reads neither them nor their transcripts.
import assert from "node:assert/strict";
import { assertGone, oneLineBug, rewrite, sources, swap, taskOn } from "./packages.mjs";

const fieldNames = { formal: "declared", Formal: "Declared", actual: "provided", Actual: "Provided" };
const renameFields = (text) =>
  text.replace(/(?<=\.|^\t)(formal|actual)\b|(?<=ordered|sorted)(Formal|Actual)\b/gm, (name) => fieldNames[name]);

export default [
  taskOn("commander", {
    prompt: `Our --trace option implies { log: 'trace.txt' }. That worked until we gave --log a default, and now --trace
      leaves the log at the default. A log file that the user chose should still win, of course.`,
    ...oneLineBug(
      "lib/command.js",
      "!['default', 'implied'].includes(this.getOptionValueSource(optionKey))",
      "this.getOptionValueSource(optionKey) !== 'implied'",
    ),
    check: (_project, verify) =>
      verify(`
        const app = () => make(
          new Option("--log <file>").default("app.txt").env("APP_LOG"),
          new Option("--trace").default(false).implies({ log: "trace.txt" }),
        );
        assert.equal(parse(app(), "--trace").log, "trace.txt");
        assert.equal(parse(app()).log, "app.txt");
        assert.equal(parse(app(), "--log", "app.txt", "--trace").log, "app.txt");
        process.env.APP_LOG = "env.txt";
        assert.equal(parse(app(), "--trace").log, "env.txt");`),
  }),

  taskOn("simplejson", {
    kind: "bug",
    prompt: `The browser chokes on a file that we export with ignore_nan=True, because it still has NaN in it. The same
      data comes out right in our API responses, and also in the file as soon as I add an indent to look at it. Can you
      sort that out?`,
    bug: (project) => swap(project, "simplejson/__init__.py", "and not ignore_nan and int_as", "and int_as"),
    check: (_project, verify) =>
      verify(`
def dumped(**options):
    file = io.StringIO()
    json.dump([float("nan"), {"a": float("inf")}], file, **options)
    return file.getvalue()
assert dumped(ignore_nan=True) == '[null, {"a": null}]'
assert dumped() == '[NaN, {"a": Infinity}]'`),
    solve: (project) => swap(project, "simplejson/__init__.py", "  and int_as", "  and not ignore_nan and int_as"),
  }),

  taskOn("pflag", {
    kind: "refactor",
    prompt: `Nobody here can remember what FlagSet's formal and actual fields mean. Call them declared and provided, and
      rename their ordered and sorted companions to match. Put a short comment on each of the two.`,
    async check(project, verify) {
      assertGone(project, /\.go$/, /\.(formal|actual)\b|(ordered|sorted)(Formal|Actual)/);
      for (const name of ["declared", "provided"]) {
        assert.match(project.read("flag.go"), new RegExp(`//.*\\n\\t${name} +map|\\t${name} +map.*//`));
      }
      await verify(
        `f.Int("a", 0, ""); f.Int("b", 0, ""); f.Parse([]string{"--a=1"})
        f.Visit(func(*Flag) {}); f.VisitAll(func(*Flag) {})
        want([]int{len(f.declared), len(f.orderedDeclared), len(f.sortedDeclared)}, "[2 2 2]")
        want([]int{len(f.provided), len(f.orderedProvided), len(f.sortedProvided)}, "[1 1 1]")`,
        renameFields,
      );
    },
    solve(project) {
      rewrite(project, /\.go$/, renameFields);
      swap(project, "flag.go", "\tdeclared ", "\t// Every flag of the set.\n\tdeclared ");
      swap(project, "flag.go", "\tprovided ", "\t// The flags that were set.\n\tprovided ");
    },
  }),

  taskOn("zod", {
    kind: "feature",
    prompt: `Please add z.errorsByPath(error), in mini as well. It returns a plain object from each path, written the way
      prettifyError writes it, to the list of messages at that path, with "" for the root. An optional second argument
      maps each issue to something other than its message, as with flattenError.`,
    check: (_project, verify) =>
      verify(`
        const name = z.string().min(3, "short").regex(/^A/, "no A");
        const schema = z.strictObject({ users: z.array(z.object({ name })), "a-b": z.number("nan") }, "extra");
        const { error } = schema.safeParse({ users: [{ name: "b" }], other: 1 });
        for (const from of [z, mini]) {
          assert.deepEqual({ ...from.errorsByPath(error) }, { "users[0].name": ["short", "no A"], '["a-b"]': ["nan"], "": ["extra"] });
        }
        assert.deepEqual(z.errorsByPath(error, (issue) => issue.code)["users[0].name"], ["too_small", "invalid_format"]);`),
    solve(project) {
      project.append(
        "src/core/errors.ts",
        `
export function errorsByPath<U = string>(error: $ZodError, mapper = (issue: $ZodIssue) => issue.message as U): Record<string, U[]> {
  const found = new Map<string, U[]>();
  for (const issue of error.issues) {
    const path = toDotPath(issue.path);
    found.set(path, [...(found.get(path) ?? []), mapper(issue)]);
  }
  return Object.fromEntries(found);
}
`,
      );
      for (const flavour of ["classic", "mini"]) {
        swap(project, `src/${flavour}/external.ts`, "  prettifyError,", "  prettifyError,\n  errorsByPath,");
      }
    },
  }),

  taskOn("semver", {
    kind: "refactor",
    prompt: `classes/range.js is half class and half helper functions. Move the ones that rewrite tildes, carets, x-ranges,
      stars and hyphens into plain comparators to a new internal/desugar.js. Nothing should behave differently.`,
    async check(project, verify) {
      assert(sources(project, /^internal\/desugar\.js$/).length, "internal/desugar.js is missing");
      for (const name of ["replaceTilde", "replaceCaret", "replaceXRange", "replaceStars", "hyphenReplace"]) {
        const definition = new RegExp(`(const|function) ${name}\\b`);
        assert.match(project.read("internal/desugar.js"), definition);
        assertGone(project, /^classes\/range\.js$/, definition);
      }
      await verify();
    },
    solve(project) {
      const text = project.read("classes/range.js");
      const moved = text.slice(text.indexOf("const isX ="), text.indexOf("const testSet ="));
      const names = "{ replaceTildes, replaceCarets, replaceXRanges, replaceStars, replaceGTE0, hyphenReplace }";
      swap(project, "classes/range.js", moved, `const ${names} = require('../internal/desugar')\n\n`);
      const head = "'use strict'\n\nconst debug = require('./debug')\nconst { safeRe: re, t } = require('./re')\n\n";
      project.put({ "internal/desugar.js": `${head}${moved}module.exports = ${names}\n` });
    },
  }),
];
