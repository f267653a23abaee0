import assert from "node:assert/strict";
import { assertNone, linesWith, python, pythonTests, swap } from "../checks.mjs";

const py = /\.py$/;

export default [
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
