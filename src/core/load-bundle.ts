// Loads the worker's and the writer's own CommonJS files from text, which on Bun is several times faster than `require`.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { compileFunction } from "node:vm";

// Taken before a worker puts node:fs behind the gate, which `require` would have to pass.
const { openSync, readFileSync, closeSync } = fs;
const loaded = new Map<string, object>();

function evaluate(filename: string): object {
  const descriptor = openSync(filename, "r");
  const source = readFileSync(descriptor).toString();
  closeSync(descriptor);
  const module = { exports: {} };
  const load = (name: string): unknown =>
    name.startsWith(".") ? loadBundle(join(dirname(filename), name)) : require(name);
  compileFunction(source, ["module", "exports", "require"], { filename })(module, module.exports, load);
  return module.exports;
}

export function loadBundle(filename: string): object {
  const exports = loaded.get(filename) ?? evaluate(filename);
  loaded.set(filename, exports);
  return exports;
}
