// The benchmark's results as Markdown, by the name of the marker that each part stands between in the manual.
import { table } from "../eval/report.mjs";

const ms = (value) => (value < 20 ? value.toFixed(1) : Math.round(value).toLocaleString("en"));
const times = (value) => `${value.toFixed(2)}×`;
const titles = { node: "Node", bun: "Bun" };

/** A table with a row for each label and a column for each runtime. */
function byRuntime(first, part, rows) {
  const runtimes = Object.keys(part);
  return table(
    [first, ...runtimes.map((name) => titles[name])],
    rows.map(([label, show]) => [label, ...runtimes.map((name) => show(part[name], name))]),
  );
}

const rowsOf = (part) => Object.values(part)[0];

/** A goal that lies below the floor gives way to 1.3 times that floor. */
function verdict({ runMs, bareMs, floorMs, goal }) {
  if (runMs <= goal * bareMs) return "";
  const isBelowFloor = floorMs > goal * bareMs;
  const overFloor = isBelowFloor ? `, ${times(runMs / floorMs)} the floor` : "";
  return `${overFloor}${isBelowFloor && runMs <= 1.3 * floorMs ? "" : ", **missed**"}`;
}

function ratios(part) {
  const cell = (row) => `${times(row.runMs / row.bareMs)} (${ms(row.runMs)} / ${ms(row.bareMs)} ms)${verdict(row)}`;
  const label = ({ name, baseline, goal }) => `${name}, over ${baseline}; goal ${goal}×`;
  const floors = rowsOf(part).flatMap(({ name, floor }, index) =>
    floor
      ? [
          [
            `${name}: ${floor}`,
            (rows) => `${times(rows[index].floorMs / rows[index].bareMs)} (${ms(rows[index].floorMs)} ms)`,
          ],
        ]
      : [],
  );
  return [
    byRuntime(
      "Work",
      part,
      rowsOf(part).map((row, index) => [label(row), (rows) => cell(rows[index])]),
    ),
    byRuntime("Floor, over the same baseline", part, floors),
  ].join("\n\n");
}

function code(part) {
  const cell = ({ runMs, bareMs, fixedMs = 0, goal }) => {
    const ratio = (runMs - fixedMs) / bareMs;
    const ours = fixedMs ? `(${ms(runMs)} − ${ms(fixedMs)})` : ms(runMs);
    return `${times(ratio)}: ${ours} / ${ms(bareMs)} ms${ratio > goal ? ", **missed**" : ""}`;
  };
  const rows = rowsOf(part).map(({ name, goal }, index) => [`${name}; goal ${goal}×`, (all) => cell(all[index])]);
  return byRuntime("Work", part, rows);
}

const figures = (part) =>
  byRuntime("Figure", part, [
    ["A session's first run, on the spare runner", (row) => `${ms(row.spareMs)} ms`],
    ["A session's first run, with no spare", (row) => `${ms(row.newSessionMs)} ms`],
    [
      "Peak over a 768 MB budget, allocating steadily; goal 10%",
      (row) => `${Math.max(0, row.overshootPercent).toFixed(1)}%`,
    ],
    ["Runners that an idle host keeps; goal 1", (row) => `${row.idleRunners}, of ${Math.round(row.idleMb)} MB`],
  ]);

function stalls(part) {
  const cell = ({ stallMs, ms: runMs }) => `${ms(stallMs)} ms of ${ms(runMs)}${stallMs > 50 ? ", **missed**" : ""}`;
  const rows = rowsOf(part).map(({ name }, index) => [name, (all) => cell(all[index])]);
  return byRuntime("Longest stall in a run on 50,000 files; goal 50 ms", part, rows);
}

function forks(part) {
  const missed = (isMissed) => (isMissed ? ", **missed**" : "");
  const growth = ({ small, large }, key) => large[key] / small[key];
  return byRuntime("A fork on an overlay", part, [
    [
      "Making and discarding one of 10,000 files adds to a run; goal 150 ms",
      ({ small }) => `${ms(small.addedMs)} ms${missed(small.addedMs >= 150)}`,
    ],
    ["The same for a host's first", ({ small }) => `${ms(small.firstMs)} ms`],
    [
      "Growth of the first row with five times the files; goal: that of listing them",
      (row) =>
        `${times(growth(row, "addedMs"))} (listing ${times(growth(row, "listingMs"))})${missed(growth(row, "addedMs") > growth(row, "listingMs"))}`,
    ],
    [
      "A test suite in one, over the same in the project; goal 1.1×",
      ({ suite: { forkMs, projectMs } }) =>
        `${times(forkMs / projectMs)} (${ms(forkMs)} / ${ms(projectMs)} ms)${missed(forkMs / projectMs > 1.1)}`,
    ],
  ]);
}

function scale(part, { ratios: usual }) {
  const cell = (index) => (rows, runtime) => {
    const large = rows[index];
    const small = usual[runtime].find(({ name }) => name === large.name);
    const growth = (key) => `${(large[key] / small[key]).toFixed(1)}×`;
    return `time ${growth("runMs")} (baseline ${growth("bareMs")}), memory ${growth("runnerMb")}`;
  };
  return byRuntime(
    "Ten times the work of",
    part,
    rowsOf(part).map(({ name }, index) => [name, cell(index)]),
  );
}

const level = ([third, fourth]) => `${Math.round(third)}, then ${Math.round(fourth)} MB`;
const soak = (part) =>
  byRuntime("Soak", part, [
    ["Runs, all right, with nothing left", (row) => `${row.runs} in ${Math.round(row.seconds)} s`],
    ["Most runners seen at once", (row) => String(row.mostRunners)],
    ["The host's live memory, third and fourth quarter", (row) => level(row.heldMb)],
    ["The host's resident memory, the same", (row) => level(row.residentMb)],
  ]);

const start = (part) =>
  table(
    ["Start of", "No plugin", "An empty plugin", "This plugin; goal 5%"],
    rowsOf(part).map(({ version, withoutMs, emptyMs, withMs }) => [
      `OpenCode ${version}`,
      `${ms(withoutMs)} ms`,
      ...[emptyMs, withMs].map(
        (time) => `${ms(time)} ms (${time < withoutMs ? "" : "+"}${((time / withoutMs - 1) * 100).toFixed(1)}%)`,
      ),
    ]),
  );

export const sections = { ratios, code, figures, stalls, forks, start, scale, soak };
