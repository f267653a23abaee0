// Bundles the package into dist/. A bundle loads several times faster than its packages do one file at a time.
import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { asyncCalls } from "./async-calls.mjs";
import { declarations } from "./declarations.mjs";
import { computeImportedNames, keepApart, loadedOnDemand } from "./plugin-entry.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");

// What is loaded only on demand is an ordinary dependency, which users can audit and patch. Of zod, the host's start needs a part.
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const external = Object.keys(dependencies).filter((name) => name !== "zod");

const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  outdir: "dist",
  metafile: true,
  sourcemap: true,
  sourcesContent: false,
  mainFields: ["module", "main"],
  logLevel: "warning",
};

const commonJs = { ...shared, format: "cjs", outExtension: { ".js": ".cjs" }, minifyWhitespace: true };

const builds = await Promise.all([
  build({
    ...shared,
    entryPoints: {
      index: "src/index.ts",
      cli: "src/cli/main.ts",
      globals: "src/globals.ts",
      testing: "src/testing.ts",
      ...loadedOnDemand,
    },
    format: "esm",
    splitting: true,
    external,
    // The CommonJS packages in the bundle require Node's own modules.
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
    },
  }),
  // OpenCode loads this at every start, so it shares no chunk with the engine, which is loaded later.
  build({
    ...shared,
    entryPoints: { server: "src/plugin/server.ts" },
    minifySyntax: true,
    minifyWhitespace: true,
    format: "esm",
    plugins: [keepApart],
  }),
  // OpenCode's terminal loads this, and gives it its own copies of these packages.
  build({
    ...shared,
    entryPoints: { tui: "src/plugin/tui/main.ts" },
    format: "esm",
    external: ["@opentui/core", "@opentui/solid", "solid-js"],
  }),
  // A sandbox mounts these, and nothing else of the package.
  build({
    ...commonJs,
    entryPoints: {
      runner: "src/runtime/runner/main.ts",
      boot: "src/runtime/runner/boot.ts",
      worker: "src/runtime/runner/worker.ts",
      spawner: "src/sandbox/spawner/main.ts",
      landlock: "src/sandbox/path-rules/landlock.ts",
      warden: "src/sandbox/warden.ts",
      "db-reader": "src/db/reader/main.ts",
    },
    external: ["pg", "pg-cursor", "mysql2", "ffi-rs"],
  }),
  // The writer starts for a run's first change, so it too must load quickly.
  build({
    ...commonJs,
    entryPoints: { writer: "src/workspace/writer/main.ts" },
    external,
    define: { "import.meta.url": "__fileUrl" },
    banner: { js: 'const __fileUrl = require("node:url").pathToFileURL(__filename).href;' },
  }),
]);
computeImportedNames();
writeFileSync("dist/help.json", JSON.stringify(declarations()));
writeFileSync("dist/async-calls.json", JSON.stringify(asyncCalls()));
chmodSync("dist/cli.js", 0o755);
copyFileSync("src/sdk/git/launch.sh", "dist/launch.sh");
copyFileSync("src/sandbox/worktree-guard.sh", "dist/worktree-guard.sh");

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
