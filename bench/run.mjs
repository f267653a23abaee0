// npm run bench -- [--tiny] [--write] [--only ROW] [all | PART...].
// Each part runs in a process of its own, on Node and on Bun.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { register } from "node:module";
import { cpus, totalmem } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { scratch } from "./fixture.mjs";
import { sections } from "./report.mjs";

register("../eval/typescript-hooks.mjs", import.meta.url);
const { programs } = await import("../test/support/machine.ts");
const { values, positionals } = parseArgs({
  options: { tiny: { type: "boolean" }, write: { type: "boolean" }, only: { type: "string", default: "" } },
  allowPositionals: true,
});
const usualParts = ["ratios", "code", "figures", "forks"];
const named = positionals.includes("all") ? Object.keys(sections) : positionals.length > 0 ? positionals : usualParts;
if (named.some((name) => !(name in sections)) || (values.write && (values.tiny || values.only))) {
  console.error(
    `Give all, or any of ${Object.keys(sections).join(", ")}. --write goes with neither --tiny nor --only.`,
  );
  process.exit(2);
}
if (!existsSync(programs.bun)) console.error("Bun is left out: npm run test:hosts installs it.");

const runtimes = { node: [process.execPath, "--expose-gc"], ...(existsSync(programs.bun) && { bun: [programs.bun] }) };
const versions = Object.entries(runtimes).map(
  ([name, [program]]) => `${name} ${execFileSync(program, ["--version"], { encoding: "utf8" }).trim()}`,
);
const machine = `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${process.platform} ${process.arch}; ${versions.join(", ")}.`;
const page = new URL("../docs/PERFORMANCE.md", import.meta.url);
const results = {};
process.env.BENCH_SHARED = scratch;

function show(name, text) {
  console.log(`${text}\n`);
  const place = new RegExp(`(<!-- ${name} -->\\n).*?(<!-- /${name} -->)`, "s");
  if (values.write)
    writeFileSync(
      page,
      readFileSync(page, "utf8").replace(place, (_, open, close) => `${open}\n${text}\n\n${close}`),
    );
}

show("machine", machine);
// "scale" is told as growth from "ratios".
const isWanted = (name) => named.includes(name) || (name === "ratios" && named.includes("scale"));
for (const name of Object.keys(sections).filter(isWanted)) {
  results[name] = {};
  for (const [runtime, [program, ...flags]] of Object.entries(runtimes).slice(0, name === "start" ? 1 : undefined)) {
    const part = fileURLToPath(new URL("part.mjs", import.meta.url));
    const args = [...flags, part, name, values.tiny ? "tiny" : "full", values.only];
    results[name][runtime] = JSON.parse(execFileSync(program, args, { stdio: ["ignore", "pipe", "inherit"] }));
  }
  show(name, sections[name](results[name], results));
}
