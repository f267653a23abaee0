// The figures of several runs as Markdown.
import { sum } from "../test/first-try/lists.mjs";
import { table } from "../test/support/table.mjs";
import { ways } from "./ways.mjs";

const whole = (value) => Math.round(value).toLocaleString("en");
const kilobytes = (bytes) => whole(bytes / 1000);

const columns = [
  { title: "Turns", key: "turns", show: whole },
  { title: "kB of results read", key: "bytesRead", show: kilobytes },
  { title: "Of that, from the first change on", key: "bytesReadFromChange", show: kilobytes },
  { title: "kB sent", key: "bytesSent", show: kilobytes },
  { title: "Tokens", key: "tokens", show: whole },
];

const distinct = (runs, of) => [...new Set(runs.map(of))];

function assertComparable(runs) {
  const setups = distinct(runs, ({ model, opencode }) => `${model} in OpenCode ${opencode}`);
  if (setups.length > 1) throw new Error(`These cannot share a table: ${setups.join(", ")}.`);
  const names = runs.map(({ task, way }) => `${task} (${way})`);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new Error(`There are two runs of ${repeated}. Give only one.`);
}

/** Totals for each way, over the tasks that were run in every way, with the ratios to `without`. */
export function report(all) {
  assertComparable(all);
  const wayIds = Object.keys(ways).filter((id) => all.some(({ way }) => way === id));
  const isComplete = (id) => all.filter(({ task }) => task === id).length === wayIds.length;
  const runs = all.filter(({ task }) => isComplete(task));
  if (!runs.length) throw new Error("No task was run in every way.");

  const shown = columns.filter(({ key }) => key in runs[0]);
  const runsOf = (id) => runs.filter(({ way }) => way === id);
  const total = (id, key) => sum(runsOf(id).map((run) => Number(run[key])));
  function cell(id, { key, show }) {
    const base = total("without", key);
    const ratio = id !== "without" && base > 0 ? ` (${(total(id, key) / base).toFixed(2)}×)` : "";
    return show(total(id, key)) + ratio;
  }
  const rows = wayIds.map((id) => [
    ways[id].title,
    `${total(id, "solved")} of ${runsOf(id).length}`,
    ...shown.map((column) => cell(id, column)),
  ]);
  const parts = [table([`OpenCode ${runs[0].opencode}`, "Solved", ...shown.map(({ title }) => title)], rows)];

  const unsolved = runs.filter(({ solved }) => !solved).map(({ task, way }) => `${task} (${way})`);
  if (unsolved.length) parts.push(`Not solved: ${unsolved.join(", ")}.`);
  const leftOut = distinct(all, ({ task }) => task).filter((task) => !isComplete(task));
  if (leftOut.length) parts.push(`Not run in every way, and left out: ${leftOut.join(", ")}.`);
  return parts.join("\n\n");
}

/** The page with this text between its markers of that name. */
export function between(page, marker, text) {
  const [open, close] = [`<!-- ${marker} -->`, `<!-- /${marker} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`The page has no ${open} and ${close} markers.`);
  return `${page.slice(0, start)}${open}\n\n${text}\n\n${page.slice(end)}`;
}
