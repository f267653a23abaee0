// A worker starts for every run, and loading code is most of what that costs. So its code is split into dist/worker/, and
// a module that a `parts.ts` re-exports is loaded when one of its functions is first called.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { parse } from "@babel/parser";
import { build, transform } from "esbuild";

const lists = ["src/sdk/parts.ts", "src/runtime/runner/parts.ts"];

function partsIn(list) {
  return parse(readFileSync(list, "utf8"), { sourceType: "module" }).program.body.map(({ source, specifiers }) => {
    const file = join(dirname(list), source.value).replace(/js$/, "ts");
    const entry = file.replace(/^src.|\.ts$/g, "").replaceAll(/[\\/]/g, "-");
    return { file, entry, names: specifiers.map(({ exported }) => exported.name) };
  });
}

const standIn = ({ entry, names }) =>
  names.map((name) => `export const ${name} = (...args) => require("./${entry}.cjs").${name}(...args);`).join("\n");

const onDemand = {
  name: "worker-parts",
  setup(bundle) {
    bundle.onResolve({ filter: /^\.\.?\/.*\.cjs$/, namespace: "lazy" }, ({ path }) => ({ path, external: true }));
    bundle.onResolve({ filter: /^\.\/(sdk|runtime)-[\w-]+\.cjs$/ }, ({ path }) => ({ path, external: true }));
    bundle.onLoad({ filter: /parts\.ts$/ }, ({ path }) => {
      const list = lists.find((name) => relative(name, path) === "");
      return list && { contents: partsIn(list).map(standIn).join("\n") };
    });
  },
};

export async function buildWorker(options, lazyPlugin) {
  const parts = lists.flatMap(partsIn).map(({ entry, file }) => [entry, file]);
  // esbuild splits only ES modules, and those cannot be loaded in the middle of a synchronous call.
  const built = await build({
    ...options,
    entryPoints: { main: "src/runtime/runner/worker.ts", ...Object.fromEntries(parts) },
    outdir: "dist/worker",
    format: "esm",
    splitting: true,
    sourcemap: "inline",
    write: false,
    plugins: [onDemand, lazyPlugin((file) => `require("../lazy/${file}")`)],
  });
  mkdirSync("dist/worker");
  const asCommonJs = async ({ path, text }) => {
    const { code, map } = await transform(text, {
      format: "cjs",
      target: options.target,
      supported: { "dynamic-import": false },
      minifyWhitespace: true,
      sourcemap: "external",
      sourcesContent: false,
    });
    writeFileSync(path, `${code}//# sourceMappingURL=${basename(path)}.map\n`);
    writeFileSync(`${path}.map`, map);
  };
  await Promise.all(built.outputFiles.map(asCommonJs));
  return built;
}
