// The benchmark's results as Markdown, by the name of the marker that each part stands between in the manual.
import { table } from "../test/support/table.mjs";

const ms = (value) => (value > 0 && value < 20 ? value.toFixed(1) : Math.round(value).toLocaleString("en"));
const missedIf = (isMissed) => (isMissed ? ", **missed**" : "");

/** `columns` has a list of results under each column's title. The lists are of the same rows, in the same order. */
function tableOf(corner, columns, labelOf, cellOf) {
  const lists = Object.values(columns);
  const rows = lists[0].map((row, index) => [labelOf(row), ...lists.map((list) => cellOf(list[index]))]);
  return table([corner, ...Object.keys(columns)], rows);
}

function turns(columns) {
  const labelOf = ({ name, goal, goalMs }) => `${name}; goal ${goalMs ? `${goalMs} ms` : `${goal}×`}`;
  function cellOf({ scriptMs, nativeMs, goal, goalMs }) {
    if (goalMs) {
      const addedMs = scriptMs - nativeMs;
      return `${addedMs} ms (${scriptMs} − ${nativeMs})${missedIf(addedMs > goalMs)}`;
    }
    const ratio = scriptMs / nativeMs;
    return `${ratio.toFixed(2)}× (${ms(scriptMs)} / ${ms(nativeMs)} ms)${missedIf(ratio > goal)}`;
  }
  return tableOf("A turn with a script, over the native tool", columns, labelOf, cellOf);
}

function start(rows) {
  function cellOf(time, withoutMs) {
    const percent = (time / withoutMs - 1) * 100;
    return `${ms(time)} ms (${percent < 0 ? "" : "+"}${percent.toFixed(1)}%)`;
  }
  return table(
    ["Start of", "No plugin", "An empty plugin", "This plugin; goal 5%"],
    rows.map(({ version, withoutMs, emptyMs, withMs }) => [
      `OpenCode ${version}`,
      `${ms(withoutMs)} ms`,
      cellOf(emptyMs, withoutMs),
      cellOf(withMs, withoutMs),
    ]),
  );
}

function stalls(columns) {
  const cellOf = ({ stallMs, ms: runMs }) => `${ms(stallMs)} ms of ${ms(runMs)}${missedIf(stallMs > 50)}`;
  return tableOf("Longest stall in a run on 50,000 files; goal 50 ms", columns, ({ name }) => name, cellOf);
}

function scale(columns) {
  function cellOf({ small, large }) {
    const growth = (key) => `${(large[key] / small[key]).toFixed(1)}×`;
    return `time ${growth("ms")} (from ${ms(small.ms)} ms), memory ${growth("memoryMb")}`;
  }
  return tableOf("Ten times the work of", columns, ({ name }) => name, cellOf);
}

function soak(columns) {
  const quarters = ([third, fourth]) => `${Math.round(third)}, then ${Math.round(fourth)} MB`;
  const row = (label, cellOf) => [label, ...Object.values(columns).map(cellOf)];
  return table(
    ["Soak", ...Object.keys(columns)],
    [
      row("Runs, all right, with nothing left", ({ runs, seconds }) => `${runs} in ${Math.round(seconds)} s`),
      row("Most processes seen at once", ({ mostProcesses }) => String(mostProcesses)),
      row("The host's live memory, third and fourth quarter", ({ liveMb }) => quarters(liveMb)),
      row("The host's resident memory, the same", ({ residentMb }) => quarters(residentMb)),
    ],
  );
}

export const sections = { turns, start, stalls, scale, soak };
