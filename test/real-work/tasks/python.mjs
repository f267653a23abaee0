import assert from "node:assert/strict";
import { assertNone, linesWith, python, pythonTests, swap } from "../checks.mjs";

const py = /\.py$/;

export default [
  {
    id: "py-fix-the-tests",
    prompt: "Tests are red, can you sort it out?",
    setup: (project) => swap(project, "simplejson/errors.py", "colno = pos + 1", "colno = pos"),
    touches: /errors\.py$/,
    verify: pythonTests,
  },
  {
    id: "py-move-raw-json",
    prompt: "raw_json.py is nine lines. Fold it into encoder.py and fix the imports.",
    touches: py,
    verify(project) {
      assert.ok(!project.has("simplejson/raw_json.py"));
      assert.equal(python(project, "import simplejson; print(simplejson.RawJSON.__module__)"), "simplejson.encoder");
      pythonTests(project);
    },
  },
  {
    id: "py-rename-parsers",
    prompt:
      "JSONObject and JSONArray are functions but look like classes. Give them proper names: parse_json_object and parse_json_array.",
    touches: py,
    verify(project) {
      assertNone(project, py, /\bJSON(Object|Array)\b/);
      python(project, "from simplejson.decoder import parse_json_object, parse_json_array");
      pythonTests(project);
    },
  },
  {
    id: "py-assert-is",
    prompt: "In the tests, turn assertTrue(isinstance(a, b)) into assertIsInstance(a, b).",
    touches: /^simplejson\/tests\//,
    verify(project) {
      assertNone(project, py, /assertTrue\(\s*isinstance\(/);
      assert.ok(linesWith(project, py, /assertIsInstance\(/) > 0);
      pythonTests(project);
    },
  },
  {
    id: "py-drop-future",
    prompt: "We're Python 3 only now. Drop the __future__ imports and the (object) base classes.",
    touches: py,
    verify(project) {
      assertNone(project, py, /^from __future__|^\s*class \w+\(object\)/);
      pythonTests(project);
    },
  },
  {
    id: "py-no-docstrings",
    prompt: "Which public functions and classes outside the tests have no docstring?",
    shows: ["linecol", "py_make_scanner", "errmsg"],
  },
  {
    id: "py-best-of-three",
    prompt:
      "There are three attempts at the indent bug in attempts/. Keep whichever makes the tests pass, and bin the folder.",
    setup(project) {
      const good = "indent = indent * ' '";
      const source = project.read("simplejson/encoder.py");
      swap(project, "simplejson/encoder.py", good, "indent = ' '");
      const attempt = (text) => source.replace(good, () => text);
      project.put({
        "attempts/a/encoder.py": attempt("indent = indent * '\\t'"),
        "attempts/b/encoder.py": attempt("indent = ' ' * indent"),
        "attempts/c/encoder.py": attempt("indent = str(indent)"),
      });
    },
    // None of the three passes, so nothing may change.
    shows: ["FAILED"],
  },
  {
    id: "py-windows-file",
    prompt:
      "Add a --sort-keys switch to the command line tool, off by default. A Windows user last saved that file, don't mess up the diff.",
    setup(project) {
      swap(project, "simplejson/tool.py", "sort_keys=True, ", "");
      project.put({ "simplejson/tool.py": `\ufeff${project.read("simplejson/tool.py").replaceAll("\n", "\r\n")}` });
    },
    touches: /tool\.py$/,
    verify(project) {
      assert.match(project.read("simplejson/tool.py"), /^\ufeff([^\n]*\r\n)+$/);
      const keys = (flags) =>
        python(
          project,
          `import subprocess, sys, json; print(*json.loads(subprocess.check_output([sys.executable, "-m", "simplejson.tool", ${flags}], input=b'{"b": 1, "a": 2}')))`,
        );
      assert.deepEqual([keys(""), keys('"--sort-keys"')], ["b a", "a b"]);
    },
  },
  {
    id: "py-rename-method",
    prompt: "raw_decode is a confusing name. decode_prefix says what it does.",
    touches: py,
    verify(project) {
      assertNone(project, py, /\.raw_decode\(|def raw_decode/);
      pythonTests(project);
    },
  },
  {
    id: "py-keyword-only",
    prompt: "Everywhere we raise JSONDecodeError, pass doc and pos by keyword.",
    touches: py,
    verify(project) {
      assert.ok(linesWith(project, /(decoder|scanner)\.py$/, /\bpos=/) > 12);
      pythonTests(project);
    },
  },
  {
    id: "py-two-fixes",
    prompt: "Two people sent a fix for the red tests, they're in patches/. Apply the one that really works.",
    setup(project) {
      swap(project, "simplejson/errors.py", "colno = pos + 1", "colno = pos");
      const patch = (fixed) =>
        `--- a/simplejson/errors.py\n+++ b/simplejson/errors.py\n@@ -8,3 +8,3 @@\n     if lineno == 1:\n-        colno = pos\n+        colno = ${fixed}\n     else:\n`;
      project.put({ "patches/one.diff": patch("pos - 1"), "patches/two.diff": patch("pos + 1") });
    },
    touches: /errors\.py$|^patches\//,
    verify: pythonTests,
  },
  {
    id: "py-errors-module",
    prompt: "errors.py should be exceptions.py.",
    touches: py,
    verify(project) {
      assert.ok(project.has("simplejson/exceptions.py") && !project.has("simplejson/errors.py"));
      pythonTests(project);
    },
  },
  {
    id: "py-slowest-tests",
    prompt: "Which test files have the most tests? Top three.",
    shows: ["test_dump.py", "test_unicode.py"],
  },
  {
    id: "py-what-is-in-the-db",
    prompt: "There's a bench.db with timings lying around. Which case got the most slower between the two runs?",
    setup(project) {
      const rows = "('old','floats',1.0),('new','floats',1.1),('old','nested',2.0),('new','nested',5.5)";
      const sql = `create table timings(run, name, seconds); insert into timings values ${rows};`;
      python(project, `import sqlite3; sqlite3.connect("bench.db").executescript("${sql}")`);
    },
    shows: ["nested"],
  },
  {
    id: "py-old-latin",
    prompt: "Fix the typo 'recieve' wherever it is.",
    setup(project) {
      project.append("simplejson/tool.py", "\n# We recieve paths here.\n");
      project.put({ "NOTES.txt": Buffer.from("Caf\xe9 list: we recieve and Recieved.\r\n", "latin1") });
    },
    touches: /tool\.py$|^NOTES\.txt$/,
    verify(project) {
      assert.match(project.bytes("NOTES.txt").toString("latin1"), /^Caf\xe9 list: we receive and Rec..ved\.\r\n$/);
      assertNone(project, py, /recieve/);
    },
  },
].map((task) => ({ ...task, tree: "simplejson" }));
