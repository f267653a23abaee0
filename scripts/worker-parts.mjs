// A worker starts for every run, and loading code is most of what that costs. So its code is split into dist/worker/, and
// a module that a `parts.ts` re-exports is loaded when one of its functions is first called.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { parse } from "@babel/parser";
import { build } from "esbuild";

const banner = '"use strict";';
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
    bundle.onResolve({ filter: /^\.\/(sdk|runtime|code)-[\w-]+\.cjs$/ }, ({ path }) => ({ path, external: true }));
    bundle.onLoad({ filter: /parts\.ts$/ }, ({ path }) => {
      const list = lists.find((name) => relative(name, path) === "");
      return list && { contents: partsIn(list).map(standIn).join("\n") };
    });
  },
};

function requireOf({ source, specifiers }) {
  const named = specifiers.filter(({ imported }) => imported);
  const whole = specifiers.filter(({ imported }) => !imported).map(({ local }) => local.name);
  const parts = named.length > 0 ? [`{${named.map(({ imported, local }) => `${imported.name}:${local.name}`)}}`] : [];
  const call = `require(${source.extra.raw});`;
  return [...whole, ...parts].map((binding) => `const ${binding}=${call}`).join("") || call;
}

/**
 * esbuild splits only ES modules, and those cannot be loaded in the middle of a synchronous call. Its own conversion adds
 * helpers and getters to every file, which doubled a worker's start. This one moves no code, so the source map holds. It
 * copies each export's value, and is right as long as none is assigned again.
 */
function asCommonJs(text) {
  const { body } = parse(text, { sourceType: "module" }).program;
  const imports = body.filter(({ type }) => type === "ImportDeclaration");
  const exports = body.filter(({ type }) => type === "ExportNamedDeclaration");
  const blank = (code, { start, end }) => code.slice(0, start) + " ".repeat(end - start) + code.slice(end);
  const code = [...imports, ...exports].reduce(blank, text).replaceAll('import("./', '$later("./');
  const later = code.includes("$later") ? "const $later=async(name)=>require(name);" : "";
  const pairs = exports
    .flatMap(({ specifiers }) => specifiers)
    .map(({ exported, local }) => `${exported.name}:${local.name}`);
  return code
    .replace(banner, () => `${banner}${imports.map(requireOf).join("")}${later}`)
    .replace("//# sourceMappingURL", (comment) => `module.exports={${pairs}};\n${comment}`);
}

export async function buildWorker(options, lazyPlugin) {
  const parts = lists.flatMap(partsIn).map(({ entry, file }) => [entry, file]);
  const built = await build({
    ...options,
    entryPoints: { main: "src/runtime/runner/worker.ts", ...Object.fromEntries(parts) },
    outdir: "dist/worker",
    format: "esm",
    splitting: true,
    banner: { js: banner },
    write: false,
    plugins: [onDemand, lazyPlugin((file) => `require("../lazy/${file}")`)],
  });
  mkdirSync("dist/worker");
  for (const { path, text } of built.outputFiles) writeFileSync(path, path.endsWith(".map") ? text : asCommonJs(text));
  return built;
}
