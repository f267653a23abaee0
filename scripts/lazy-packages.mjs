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

/** Gives the build, and a maker of plugins that use it. `loading` turns a file's name into the expression that loads it. */
export async function buildLazyPackages(options) {
  const built = await build({
    ...options,
    entryPoints: Object.fromEntries(names.map((name) => [`lazy/${stemOf(name)}`, name])),
  });
  const require = createRequire(import.meta.url);
  const standIn = (name, loading) => {
    const file = `${stemOf(name)}.cjs`;
    return `let loaded;
      const load = () => (loaded ??= ${loading(file)});
      for (const key of ${JSON.stringify(Object.keys(require(resolve("dist/lazy", file))))})
        Object.defineProperty(module.exports, key, { enumerable: true, get: () => load()[key] });`;
  };
  const plugin = (loading) => ({
    name: "lazy-packages",
    setup(bundle) {
      bundle.onResolve({ filter: new RegExp(`^(${names.join("|")})$`) }, ({ path }) => ({ path, namespace: "lazy" }));
      bundle.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
        contents: standIn(path, loading),
        resolveDir: ".",
      }));
    },
  });
  return { built, plugin };
}
