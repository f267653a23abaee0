// The benchmark's command line. Tables go to standard output as Markdown, and all else to standard error.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { Argument, InvalidArgumentError, Option, program } from "commander";
import { packageRoot, programs } from "../test/support/machine.ts";
import { sections } from "./report.mjs";
import { start } from "./start.mjs";
import { rows } from "./turn-rows.mjs";
import { turns } from "./turns.mjs";

const partNames = Object.keys(sections);
const rowIds = rows.map(({ id }) => id);

const wholeNumberFrom = (least) => (text) => {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};

function rowList(text) {
  const ids = text.split(",");
  if (ids.some((id) => !rowIds.includes(id))) throw new InvalidArgumentError(`The rows are ${rowIds.join(", ")}.`);
  return ids;
}

/** The parts that each option bears on, where that is not all of them. */
const partsOfOption = { rows: ["turns"], ignored: ["turns"], opencode: ["turns", "start"], rounds: ["turns", "start"] };

program
  .name("npm run bench --")
  .addArgument(new Argument("[parts...]", "what to measure").choices([...partNames, "all"]).default(["turns"]))
  .option("--rows <ids>", `only these turns, with commas between: ${rowIds.join(", ")}`, rowList)
  .addOption(new Option("--opencode <version>", "only this OpenCode").choices(["1", "2"]))
  .option("--rounds <n>", "rounds of each turn (default: 5 or 3) or start (default: 21)", wholeNumberFrom(1))
  .option("--ignored <n>", "add a node_modules of this many files, which git ignores", wholeNumberFrom(0))
  .option("--package <folder>", "measure the copy of the package that is built there")
  .option("--tiny", "small sizes, one round and no pauses, to see that it works")
  .addOption(
    new Option("--write", "put the tables in the manual").conflicts([...Object.keys(partsOfOption), "package", "tiny"]),
  )
  .parse();

const options = program.opts();
const [named] = program.processedArgs;
const parts = partNames.filter((name) => named.includes(name) || named.includes("all"));
for (const [option, itsParts] of Object.entries(partsOfOption)) {
  const isUsed = itsParts.some((name) => parts.includes(name));
  if (option in options && !isUsed) program.error(`--${option} is only for ${itsParts.join(" and ")}.`);
}

const packageFolder = resolve(options.package ?? packageRoot);
if (!existsSync(join(packageFolder, "dist/index.js"))) program.error(`Run npm run build in ${packageFolder} first.`);
if (!existsSync(programs.bun)) program.error("Run npm run test:hosts first. It installs Bun and OpenCode.");

const isTiny = options.tiny ?? false;
const versions = options.opencode ? [Number(options.opencode)] : [1, 2];
const rounds = options.rounds ?? (isTiny ? 1 : undefined);

/** Runs a part that uses the library, in a process of its own on each runtime. */
function onEachRuntime(name) {
  const args = [join(packageRoot, "bench/part.mjs"), JSON.stringify({ name, packageFolder, isTiny })];
  const figuresFrom = (runtime, ...flags) =>
    JSON.parse(execFileSync(runtime, [...flags, ...args], { stdio: ["ignore", "pipe", "inherit"] }));
  return { Node: figuresFrom(process.execPath, "--expose-gc"), Bun: figuresFrom(programs.bun) };
}

function measure(name) {
  const settings = { packageFolder, isTiny, versions, rounds };
  if (name === "start") return start(settings);
  if (name !== "turns") return onEachRuntime(name);
  return turns({ ...settings, rowIds: options.rows ?? rowIds, ignored: options.ignored ?? 0 });
}

function describeMachine() {
  const bun = execFileSync(programs.bun, ["--version"], { encoding: "utf8" }).trim();
  const hardware = `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  return `${hardware}, ${process.platform} ${process.arch}; node ${process.version}, bun ${bun}.`;
}

/** With --write, the text also replaces what stands between the manual's two markers of that name. */
function show(name, text) {
  console.log(`${text}\n`);
  if (!options.write) return;
  const marked = new RegExp(`(<!-- ${name} -->\\n).*?(<!-- /${name} -->)`, "s");
  for (const file of ["docs/PERFORMANCE.md", "docs/maintainers/METHODS.md"]) {
    const page = join(packageRoot, file);
    const updated = readFileSync(page, "utf8").replace(marked, (_, open, close) => `${open}\n${text}\n\n${close}`);
    writeFileSync(page, updated);
  }
}

show("machine", describeMachine());
for (const name of parts) show(name, sections[name](await measure(name)));
