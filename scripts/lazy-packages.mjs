// A worker starts for every run, and parsing is most of what that costs. So a large package that few scripts need is
// built into a file of its own in dist/lazy/, and the bundle loads it when one of its exports is first used.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { build } from "esbuild";

const names = [
  "iconv-lite",
  "unbash",
  "@eslint-community/regexpp",
  "fast-glob",
  "picomatch",
  "diff",
  "@cfworker/json-schema",
];
const stemOf = (name) => name.replace(/.*\//, "");

/** Gives the build, and the plugin that makes a bundle use it. */
export async function buildLazyPackages(options) {
  const built = await build({
    ...options,
    entryPoints: Object.fromEntries(names.map((name) => [`lazy/${stemOf(name)}`, name])),
  });
  const require = createRequire(import.meta.url);
  const standIn = (name) => {
    const file = `${stemOf(name)}.cjs`;
    return `const load = require("./src/core/lazy-package.ts").lazyPackage(${JSON.stringify(file)});
      for (const key of ${JSON.stringify(Object.keys(require(resolve("dist/lazy", file))))})
        Object.defineProperty(module.exports, key, { enumerable: true, get: () => load()[key] });`;
  };
  const plugin = {
    name: "lazy-packages",
    setup(bundle) {
      bundle.onResolve({ filter: new RegExp(`^(${names.join("|")})$`) }, ({ path }) => ({ path, namespace: "lazy" }));
      bundle.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({ contents: standIn(path), resolveDir: "." }));
    },
  };
  return { built, plugin };
}
