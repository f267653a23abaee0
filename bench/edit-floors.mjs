// The least that changing many files can cost while it keeps our promises, with none of our code in it.
// A fresh worker in one process reads and edits, the host passes its edits on, and a third process writes them.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { rgPath } from "@vscode/ripgrep";
import { nameOf, scratch } from "./fixture.mjs";

/** In the worker. It prints lists of `inOneLine` edits, or with 0 one list of all, and then an empty list. */
function sendEdits(root, names, from, to, inOneLine) {
  const { readFileSync, writeSync } = require("node:fs");
  const { createHash } = require("node:crypto");
  function print(list) {
    for (let rest = Buffer.from(`${JSON.stringify(list)}\n`); rest.length > 0; ) {
      try {
        rest = rest.subarray(writeSync(1, rest));
      } catch (error) {
        if (error.code !== "EAGAIN") throw error;
      }
    }
  }
  const edits = [];
  for (const name of names) {
    const old = readFileSync(`${root}/${name}`);
    const hash = createHash("sha1").update(old).digest("base64url");
    edits.push([`${root}/${name}`, hash, old.toString().indexOf(from), from.length, to]);
    if (edits.length === inOneLine) print(edits.splice(0));
  }
  if (edits.length > 0) print(edits);
  print([]);
}

/** Runs each line of its input in a worker that was started ahead. An empty line replaces the worker. */
function runner() {
  const thread = `require("node:crypto"); require("node:worker_threads").parentPort.on("message", (code) => eval(code))`;
  const start = () => new (require("node:worker_threads").Worker)(thread, { eval: true, execArgv: [] });
  let worker = start();
  const lines = require("node:readline").createInterface({ input: process.stdin });
  lines.on("close", () => process.exit());
  lines.on("line", (line) => {
    if (line) return worker.postMessage(JSON.parse(line));
    worker.terminate();
    worker = start();
  });
}

/** Checks each file, journals it and writes it. A list that is all or none is first checked as a whole. */
function writer(journals, isAllOrNone) {
  const fs = require("node:fs");
  const { O_RDONLY, O_RDWR, O_NOFOLLOW, O_DIRECTORY } = fs.constants;
  const digest = (data) => require("node:crypto").createHash("sha1").update(data).digest("base64url");
  const folders = new Map();
  let journal;

  // Through its folder's descriptor, so that no link can be swapped in on the way.
  function open(path, flags) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) folders.set(folder, fs.openSync(folder, O_DIRECTORY));
    const fd = fs.openSync(`/proc/self/fd/${folders.get(folder)}${path.slice(folder.length)}`, flags | O_NOFOLLOW);
    const { size, mode } = fs.fstatSync(fd);
    const old = Buffer.allocUnsafe(size);
    fs.readSync(fd, old, 0, size, 0);
    return { fd, old, mode };
  }

  function check([path, hash]) {
    const { fd, old } = open(path, O_RDONLY);
    fs.closeSync(fd);
    if (digest(old) !== hash) throw new Error(`${path} has changed`);
    return old;
  }

  function change([path, hash, at, length, text], checked) {
    const { fd, old, mode } = open(path, O_RDWR);
    if (checked ? !checked.equals(old) : digest(old) !== hash) throw new Error(`${path} has changed`);
    const fresh = Buffer.concat([old.subarray(0, at), Buffer.from(text), old.subarray(at + length)]);
    // By the new hash an undo knows that nobody has changed the file since.
    fs.writevSync(journal, [Buffer.from(JSON.stringify([path, mode, old.length, hash, digest(fresh)])), old]);
    fs.writeSync(fd, fresh, 0, fresh.length, 0);
    fs.closeSync(fd);
  }

  const lines = require("node:readline").createInterface({ input: process.stdin });
  lines.on("line", (line) => {
    const edits = JSON.parse(line);
    journal ??= fs.openSync(`${journals}-${process.hrtime.bigint()}`, "wx");
    const checked = isAllOrNone ? edits.map(check) : [];
    for (const [index, edit] of edits.entries()) change(edit, checked[index]);
    if (edits.length > 0) return;
    for (const fd of [journal, ...folders.values()]) fs.closeSync(fd);
    folders.clear();
    journal = undefined;
    fs.writeSync(1, "done");
  });
}

const called = (work, ...args) => `(${work})(...${JSON.stringify(args)})`;
const started = (code) => spawn(process.execPath, ["-e", code], { stdio: ["pipe", "pipe", "inherit"] });

/** It writes the text that it finds, which costs the same and leaves the files as the next round needs them. */
function pipeline(namesOf, isAllOrNone) {
  const running = started(called(runner));
  const writing = started(called(writer, join(scratch, "floor-journal"), isAllOrNone));
  createInterface({ input: running.stdout }).on("line", (line) => {
    // The host has to read each path, to judge it.
    writing.stdin.write(`${JSON.stringify(JSON.parse(line))}\n`);
  });
  return {
    async work(root, size) {
      const names = await namesOf(root, size);
      const code = called(sendEdits, root, names, "version: A", "version: A", isAllOrNone ? 0 : 64);
      running.stdin.write(`${JSON.stringify(code)}\n`);
      await once(writing.stdout, "data");
      setImmediate(() => running.stdin.write("\n"));
    },
    stop: () => setImmediate(() => [running, writing].map((child) => child.stdin.end())),
  };
}

export const edits = {
  name: "a fresh worker edits, and another process checks, journals and writes",
  make: () => pipeline((_, size) => Array.from({ length: size }, (_, n) => nameOf(n)), false),
};

export function replacing(globOf) {
  async function matching(cwd, size) {
    const { stdout } = await promisify(execFile)(rgPath, ["-lF", "-g", globOf(size), "version: A", "."], { cwd });
    return stdout.split("\n").slice(0, -1).sort();
  }
  return {
    name: "the same after `rg -l`, with every file checked before the first is written",
    make: () => pipeline(matching, true),
  };
}
