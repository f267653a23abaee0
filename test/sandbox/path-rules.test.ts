// The rules that Landlock and Seatbelt share. Seatbelt itself is not run.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readOnly, writable } from "../../src/sandbox/mounts.js";
import { faultOf } from "../../src/sandbox/path-rules/effects.js";
import { accessAt, rulesOf } from "../../src/sandbox/path-rules/rules.js";
import { seatbeltArguments } from "../../src/sandbox/path-rules/seatbelt.js";
import { folder } from "../support/project.js";

function example() {
  const root = folder({ 'a "b"/keys/id': "", 'a "b"/keys/known': "", "tools/run": "", "swapped/a": "" });
  const [project, tools, swapped] = ['a "b"', "tools", "swapped"].map((name) => join(root, name));
  const [keys, known] = [join(project, "keys"), join(project, "keys/known")];
  const mounts = [writable(project), readOnly(tools), readOnly(known), { ...readOnly(swapped), identity: "0:0" }];
  const rules = rulesOf({ mounts, secrets: [{ path: keys, isDirectory: true }], network: false });
  return { root, project, tools, swapped, keys, known, rules };
}

test("a grant ends at what is hidden, and a folder that was swapped gets none", () => {
  const { root, project, tools, swapped, keys, known, rules } = example();
  const paths = [join(project, "new"), join(tools, "run"), join(keys, "id"), known, swapped, root];
  const expected = ["write", "read", undefined, "read", undefined, undefined];
  expect(paths.map((path) => accessAt(rules, path))).toEqual(expected);
});

test("Seatbelt gets the deeper rule later, and every path as a parameter", () => {
  const { project, keys, known, rules } = example();
  const args = seatbeltArguments(rules);
  const lines = args.at(-1).split("\n");
  const lineOf = (path) => {
    const [name] = args.find((arg) => arg.endsWith(`=${path}`)).split("=");
    return lines.find((line) => line.includes(`"${name}"`));
  };
  const found = [project, keys, known].map(lineOf);
  expect(lines.filter((line) => found.includes(line))).toEqual(found);
  expect(found.map((line) => line.split(" (")[0])).toEqual([
    "(allow file-read-data file-write*",
    "(deny file-read-data file-write*",
    "(allow file-read-data",
  ]);
  expect(lines).toEqual(expect.arrayContaining(["(deny file-write*)", "(deny network*)"]));
  expect(args.at(-1)).not.toContain(project);
});

test.skipIf(process.platform === "win32")("the probe rejects an enforcer that refuses nothing", async () => {
  const program = join(folder({ lax: '#!/bin/sh\nwhile [ "$1" != -p ]; do shift; done; shift 2; exec "$@"\n' }), "lax");
  chmodSync(program, 0o755);
  expect(await faultOf({ name: "Seatbelt", program: [program], hasMounts: false, isolates: false })).toMatch(
    /read a hidden file, write to a read-only file, listen/,
  );
});
