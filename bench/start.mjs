// What loading the plugin adds to OpenCode's start: the time until the model gets its first request.
import { ok } from "node:assert";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runOpenCode } from "../test/support/opencode.ts";
import { repository, scratch } from "./fixture.mjs";
import { median } from "./measure.mjs";

/** Shows what OpenCode spends on loading any plugin at all. */
function emptyPlugin() {
  const folder = mkdtempSync(join(scratch, "plugin-"));
  writeFileSync(
    join(folder, "package.json"),
    '{ "name": "empty", "type": "module", "exports": { "./server": "./server.js" } }',
  );
  writeFileSync(join(folder, "server.js"), 'export default { id: "empty", server: async () => ({}), setup() {} };');
  return folder;
}

export async function start({ packageFolder, rounds = 21, versions }) {
  const directory = repository(1);
  const rows = [];
  for (const version of versions) {
    const ways = [false, emptyPlugin(), packageFolder].map((plugin) => ({
      plugin,
      home: mkdtempSync(join(scratch, "home-")),
      ms: [],
    }));
    // The first round fills OpenCode's own caches. Each later one swaps the order.
    for (let round = 0; round <= rounds; round++) {
      for (const { plugin, home, ms } of round % 2 ? ways : ways.toReversed()) {
        const began = performance.now();
        const reply = () => {
          if (round > 0) ms.push(performance.now() - began);
          return "done";
        };
        const { requests } = await runOpenCode({ version, directory, home, plugin, replies: [reply] });
        ok(requests[0].tools.some((tool) => tool.function.name === "code_mode") === (plugin === packageFolder));
      }
    }
    rows.push({ version, withoutMs: median(ways[0].ms), emptyMs: median(ways[1].ms), withMs: median(ways[2].ms) });
  }
  return rows;
}
