// Bundles the package into dist/. A bundle loads several times faster than its packages do one file at a time.
import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");

const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  outdir: "dist",
  metafile: true,
  mainFields: ["module", "main"],
  logLevel: "warning",
};
const builds = await Promise.all([
  build({
    ...shared,
    entryPoints: {
      index: "src/index.ts",
      cli: "src/cli/main.ts",
      engine: "src/runtime/engine.ts",
      globals: "src/globals.ts",
    },
    format: "esm",
    splitting: true,
    external: ["esbuild", "@vscode/ripgrep"],
    // The CommonJS packages in the bundle require Node's own modules.
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
    },
  }),
  // OpenCode loads this at every start, so it shares no chunk with the engine, which waits for the first call.
  build({
    ...shared,
    entryPoints: { server: "src/plugin/server.ts" },
    format: "esm",
    plugins: [
      {
        name: "engine-apart",
        setup: (build) => build.onResolve({ filter: /\/engine\.js$/ }, () => ({ path: "./engine.js", external: true })),
      },
    ],
  }),
  // Each of these is one file, because a sandbox mounts nothing else of the package.
  build({
    ...shared,
    entryPoints: {
      runner: "src/runtime/runner/main.ts",
      worker: "src/runtime/runner/worker.ts",
      spawner: "src/sandbox/spawner/main.ts",
    },
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    minifyWhitespace: true,
  }),
]);
chmodSync("dist/cli.js", 0o755);
copyFileSync("src/host/commands/launch.sh", "dist/launch.sh");

const packages = new Set(
  builds
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices.join(`\n${"-".repeat(80)}\n`));
