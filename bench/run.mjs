// npm run bench -- [--tiny] [--write] [PART...]. Each part runs in a process of its own, on Node and on Bun.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { register } from "node:module";
import { cpus, totalmem } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { sections } from "./report.mjs";

register("../eval/typescript-hooks.mjs", import.meta.url);
const { programs } = await import("../test/support/machine.ts");
const { values, positionals } = parseArgs({
  options: { tiny: { type: "boolean" }, write: { type: "boolean" } },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !(name in sections));
if (unknown || (values.tiny && values.write)) {
  console.error(`Give any of ${Object.keys(sections).join(", ")}; and --tiny or --write, not both.`);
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
const isWanted = (name) =>
  positionals.length === 0 || positionals.includes(name) || (name === "ratios" && positionals.includes("scale"));
for (const name of Object.keys(sections).filter(isWanted)) {
  results[name] = {};
  for (const [runtime, [program, ...flags]] of Object.entries(runtimes).slice(0, name === "start" ? 1 : undefined)) {
    const args = [...flags, fileURLToPath(new URL("part.mjs", import.meta.url)), name, values.tiny ? "tiny" : "full"];
    results[name][runtime] = JSON.parse(execFileSync(program, args, { stdio: ["ignore", "pipe", "inherit"] }));
  }
  show(name, sections[name](results[name], results));
}
