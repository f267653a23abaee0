// `import` and `require` in a script. The host finds each module, and bundles those that the runner cannot see.

import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import { CodeModeError } from "../../core/errors.js";
import { nearest } from "../../core/suggest.js";
import { callError } from "../../sdk/calls.js";
import type { Context } from "../../sdk/context.js";
import { runtimeOperations } from "../operations.js";
import { callSync, importModule } from "./channel.js";

type Namespace = Record<string, unknown>;

const evaluate = (path: string, data: Uint8Array): ((...args: unknown[]) => unknown) =>
  runInThisContext(new TextDecoder().decode(data), { filename: `${path} (bundled)` });

/** No package can supply a module with one of these prefixes. */
function refuseAbsentBuiltIn(specifier: string): void {
  if (!/^(node|bun):/.test(specifier)) return;
  const { bun, node } = process.versions;
  const runtime = bun ? `Bun ${bun}` : `Node ${node}`;
  const since = specifier === "node:sqlite" && !bun ? ", and node:sqlite needs Node 22.13" : "";
  const hint = `Scripts run on ${runtime}${since}. Use a program through bash(), or a package from scripts.install().`;
  throw new CodeModeError("UNSUPPORTED", `${runtime} has no such module.`, hint);
}

export function createLoaders({ host, calls }: Context): { $mport: unknown; require: unknown } {
  const own = createRequire(join(host.view.directory, "script.js"));
  const imported = new Map<string, Promise<Namespace>>();
  const required = new Map<string, { exports: unknown }>();

  async function load(specifier: string): Promise<Namespace> {
    if (isBuiltin(specifier)) return { ...own(specifier), default: own(specifier) };
    refuseAbsentBuiltIn(specifier);
    if (specifier.startsWith("data:")) return importModule(specifier);
    const { path, data } = await host.call(runtimeOperations.loadModule, { specifier, kind: "import" });
    const loading =
      imported.get(path) ??
      (data ? (evaluate(path, data)() as Promise<Namespace>) : importModule(pathToFileURL(path).href));
    imported.set(path, loading);
    return loading;
  }

  const $mport = calls.define("import", async (given: unknown, wanted?: unknown) => {
    const namespace = await load(String(given));
    // Node finds only some of a CommonJS module's names, and the rest are on its default.
    const fallback = namespace.default as Namespace | undefined;
    const lacking = Array.isArray(wanted) ? wanted.filter((name) => !(name in namespace)) : [];
    const missing = lacking.find((name) => name !== "default" && fallback?.[name] === undefined);
    if (missing === undefined && (!lacking.includes("default") || "default" in namespace)) {
      return lacking.length > 0
        ? { ...Object.fromEntries(lacking.map((name) => [name, fallback?.[name]])), ...namespace }
        : namespace;
    }
    const near = nearest(missing ?? "default", Object.keys(namespace));
    const hint = near ? `Did you mean ${near}?` : `It exports ${Object.keys(namespace).slice(0, 20).join(", ")}.`;
    throw new CodeModeError("SCRIPT", `it has no export named ${missing ?? "default"}.`, hint);
  });

  function require(specifier: string): unknown {
    if (isBuiltin(specifier)) return own(specifier);
    let found: { path: string; data?: Uint8Array };
    try {
      refuseAbsentBuiltIn(specifier);
      found = callSync(
        runtimeOperations.loadModule,
        { specifier, kind: "require" },
        { workspace: calls.fork?.workspace },
      );
    } catch (error) {
      throw callError("require", specifier, error);
    }
    if (!found.data) return own(found.path);
    const module = required.get(found.path) ?? { exports: {} };
    if (!required.has(found.path)) evaluate(found.path, found.data)(module, module.exports);
    required.set(found.path, module);
    return module.exports;
  }

  return { $mport, require: Object.assign(require, { resolve: own.resolve, cache: own.cache }) };
}

export function importMetaOf(filename: string): object {
  return { url: pathToFileURL(filename).href, filename, dirname: dirname(filename), main: true };
}
