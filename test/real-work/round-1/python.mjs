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
].map((task) => ({ tree: "simplejson", ...task }));
