// Only scripts/lazy-packages.mjs imports this, into the worker's and the writer's bundles.
import fs from "node:fs";
import { join } from "node:path";
import { compileFunction } from "node:vm";

// Taken before a worker puts node:fs behind the gate, which `require` would have to pass.
const { openSync, readFileSync, closeSync } = fs;

function evaluate(filename: string): unknown {
  const descriptor = openSync(filename, "r");
  const source = readFileSync(descriptor).toString();
  closeSync(descriptor);
  const module = { exports: {} };
  compileFunction(source, ["module", "exports", "require"], { filename })(module, module.exports, require);
  return module.exports;
}

/** Gives a function that loads a file of dist/lazy/, once. */
export function lazyPackage(file: string): () => unknown {
  let loaded: unknown;
  return () => {
    loaded ??= evaluate(join(__dirname, "lazy", file));
    return loaded;
  };
}
