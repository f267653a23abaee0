// Keeps the rest of the package out of dist/server.js, which OpenCode loads at every start.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** The entry points that it imports on demand, by their names in dist/. */
export const loadedOnDemand = {
  agents: "src/plugin/opencode/agents.ts",
  engine: "src/runtime/engine.ts",
  exclusive: "src/plugin/opencode/exclusive/entry.ts",
  "lsp-setting": "src/plugin/opencode/lsp-setting.ts",
  news: "src/plugin/tui/news.ts",
  "on-call": "src/plugin/opencode/on-call.ts",
  "on-native-write": "src/plugin/opencode/on-native-write.ts",
};

export const keepApart = {
  name: "keep-apart",
  setup(bundle) {
    bundle.onResolve({ filter: /^\./ }, ({ path, resolveDir }) => {
      const source = join(resolveDir, path).replace(/js$/, "ts");
      const name = Object.keys(loadedOnDemand).find((each) => resolve(loadedOnDemand[each]) === source);
      return name && { path: `./${name}.js?ofThisBuild`, external: true };
    });
  },
};

/**
 * OpenCode 2 parses every file that a local plugin names in an import, on demand or not, to reload it when one changes.
 * A computed name spares it that. The hash changes server.js with each of those files, and has a reload read them anew.
 */
export function computeImportedNames() {
  const hash = createHash("sha1");
  for (const name of Object.keys(loadedOnDemand)) hash.update(readFileSync(`dist/${name}.js`));
  const code = readFileSync("dist/server.js", "utf8")
    // Of the same length, so that the source map holds.
    .replaceAll('?ofThisBuild"', '"+ofThisBuild')
    .replace(/^(?=\/\/# sourceMappingURL)/m, `var ofThisBuild = "?${hash.digest("hex").slice(0, 8)}";\n`);
  writeFileSync("dist/server.js", code);
}
