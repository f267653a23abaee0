import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { parse } from "@babel/parser";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { packageRoot } from "./support/machine.js";

const src = join(packageRoot, "src");
/** Each folder may import those after it. */
const order = [
  "cli",
  "plugin",
  "runtime",
  "sdk",
  "code",
  "search",
  "db",
  "jobs",
  "workspace",
  "policy",
  "sandbox",
  "core",
];

/** Each is [file, whether only its types are used]. */
function importsOf(file) {
  const found = [];
  const options = { sourceType: "module", plugins: ["typescript"], createImportExpressions: true };
  JSON.stringify(parse(readFileSync(join(src, file), "utf8"), options).program, (_, node) => {
    const path = node?.source?.value;
    if (path?.startsWith(".")) {
      const target = relative(src, join(src, dirname(file), path)).replace(/\.js$/, ".ts");
      found.push([target, (node.importKind ?? node.exportKind) === "type"]);
    }
    return node;
  });
  return found;
}

const imports = new Map(glob.sync("**/*.ts", { cwd: src }).map((file) => [file, importsOf(file)]));

const edges = [...imports].flatMap(([file, targets]) => targets.map(([target]) => [file, target]));
const filesWith = (pattern) =>
  [...imports.keys()].filter((file) => pattern.test(readFileSync(join(src, file), "utf8"))).sort();

/** All that a file loads when it runs. */
function loadedBy(file) {
  const loaded = new Set([file]);
  for (const each of loaded) for (const [target, isType] of imports.get(each)) if (!isType) loaded.add(target);
  return [...loaded];
}

test("imports go down the table of folders", () => {
  const rank = (file) => order.indexOf(file.split("/")[0]);
  expect(edges.length).toBeGreaterThan(500);
  expect(glob.sync("*", { cwd: src, onlyDirectories: true }).sort()).toEqual(order.toSorted());
  expect(edges.filter(([file, target]) => rank(target) < rank(file))).toEqual([]);
});

test("sdk/ and the engines know of workspace/ only its interface", () => {
  const users = edges.filter(
    ([file, target]) => /^(sdk|code|search|db)\//.test(file) && target.startsWith("workspace/"),
  );
  expect(users.length).toBeGreaterThan(5);
  expect(users.filter(([, target]) => target !== "workspace/workspace.ts")).toEqual([]);
  expect(loadedBy("workspace/workspace.ts")).toEqual(["workspace/workspace.ts"]);
});

test("only the writer, and the run that sets them up, know how pending changes are kept", () => {
  const users = edges.filter(([, target]) => target.startsWith("workspace/pending/")).map(([file]) => file);
  const outside = users.filter((file) => !/^workspace\/(pending|writer)\//.test(file));
  expect([...new Set(outside)].sort()).toEqual(["runtime/expiry.ts", "runtime/run-services.ts"]);
});

test("only the FileIndex asks git what is ignored, and ripgrep decides none of it", () => {
  const asking = filesWith(/--exclude-standard|"check-ignore"|from "ignore"/);
  expect(asking).toEqual(["workspace/files/check-ignore.ts", "workspace/files/listing.ts"]);
  expect(filesWith(/\[ripgrepPath\(\)/).filter((file) => !file.startsWith("cli/"))).toEqual(["search/ripgrep.ts"]);
  expect(filesWith(/"--no-ignore"/)).toEqual(["search/ripgrep.ts"]);
});

test("no files import each other in a circle, even for types", () => {
  const circles = [];
  const done = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" > "));
    if (path.includes(file) || done.has(file)) return;
    for (const [target] of imports.get(file)) visit(target, [...path, file]);
    done.add(file);
  };
  for (const file of imports.keys()) visit(file, []);
  expect(circles).toEqual([]);
});

test("the worker loads every client, and nothing of the host's", () => {
  const loaded = loadedBy("runtime/runner/worker.ts");
  expect(loaded).toEqual(expect.arrayContaining(glob.sync("sdk/*/client.ts", { cwd: src })));
  expect(loaded.filter((file) => /^(jobs|workspace|sandbox)\/|\/handler\.ts$/.test(file))).toEqual([]);
});

test("only the launcher starts a process of the host's", () => {
  const starting = [...imports.keys()].filter((file) =>
    /^import (?!type).*"node:child_process"|import\("execa"\)|from "execa"/m.test(
      readFileSync(join(src, file), "utf8"),
    ),
  );
  // The others run inside a sandbox, or list and end processes for the launcher where there is no /proc.
  // The view is no host: it runs in OpenCode's terminal, and starts `code-mode undo`.
  expect(starting.sort()).toEqual([
    "plugin/tui/take-back.ts",
    "runtime/runner/node/child-process.ts",
    "sandbox/launcher.ts",
    "sandbox/process-list.ts",
    "sandbox/processes.ts",
    "sandbox/spawner/launch.ts",
  ]);
});
