// The results as Markdown.
import { objectOf, sum } from "../test/first-try/lists.mjs";
import { ways } from "./ways.mjs";

export const kilobytes = (bytes) => (bytes / 1000).toFixed(1);

/** Each task with its runs, in the order of `ways`. */
export const byTask = (runs) =>
  [...new Set(runs.map(({ task }) => task))].map((task) => ({
    task,
    runs: ways.map(({ id }) => runs.find((run) => run.task === task && run.way === id)),
  }));

// Padded as the formatter would, so that a refreshed page passes the linter.
export function table(head, rows) {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((cells) => cells[column].length)));
  const rule = widths.map((width, column) => (column ? ":" : "").padStart(width, "-"));
  const padded = (cell, column) => (column ? cell.padStart(widths[column]) : cell.padEnd(widths[column]));
  return [head, rule, ...rows].map((cells) => `| ${cells.map(padded).join(" | ")} |`).join("\n");
}

const scriptedCost = { title: "kB sent", of: (run) => run.bytes.sent, show: kilobytes };
const liveCost = { title: "Tokens", of: (run) => run.tokens, show: String };

function taskTable(runs, cost) {
  const head = ["Task", ...["Turns (calls)", cost.title].flatMap((what) => ways.map((way) => `${what}, ${way.title}`))];
  const rows = byTask(runs).map(({ task, runs: own }) => [
    task,
    ...own.map((run) => `${run.turns} (${run.toolCalls})${run.right ? "" : " wrong"}`),
    ...own.map((run) => cost.show(cost.of(run))),
  ]);
  return table(head, rows);
}

function totalsTable(runs, cost) {
  const row = (title, of, show = String) => [
    title,
    ...ways.map(({ id }) => show(sum(runs.filter(({ way }) => way === id).map((run) => Number(of(run)))))),
  ];
  const bytes = (title, key) => (cost === scriptedCost ? [row(title, (run) => run.bytes[key], kilobytes)] : []);
  const seconds = (ms) => (ms / 1000).toFixed(1);
  return table(
    ["All tasks", ...ways.map(({ title }) => title)],
    [
      row(`Right, of ${byTask(runs).length}`, (run) => run.right),
      row("Turns", (run) => run.turns),
      row("Tool calls", (run) => run.toolCalls),
      row(cost.title, cost.of, cost.show),
      ...bytes("kB in first requests", "firstRequest"),
      ...bytes("kB in last requests", "lastRequest"),
      ...bytes("kB written by the model", "written"),
      row("Seconds", (run) => run.durationMs, seconds),
      row("Runs that loaded the skill", (run) => run.skillLoaded),
      row("Writes outside the task's folder", (run) => run.outsideWrites.length),
    ],
  );
}

/** A wrong run loses to a right one, whatever it cost. */
function losses(runs, cost) {
  const tasks = byTask(runs);
  const loses = (ours, theirs) => theirs.right && (!ours.right || cost.of(ours) > cost.of(theirs));
  const compared = (ours, theirs) => {
    const [own, other] = [ways.indexOf(ours), ways.indexOf(theirs)];
    const lost = tasks.filter(({ runs }) => loses(runs[own], runs[other])).map(({ task }) => task);
    const names = lost.length && lost.length < tasks.length ? `: ${lost.join(", ")}` : "";
    return `- By ${cost.title}, ${ours.title} loses to ${theirs.title} in ${lost.length} of ${tasks.length} tasks${names}.`;
  };
  const baselines = ways.filter(({ options }) => !options);
  return ways.filter(({ options }) => options).flatMap((ours) => baselines.map((theirs) => compared(ours, theirs)));
}

/** Whether `exclusive` meets each goal. A wrong run meets none. */
function goals(runs) {
  const verdict = (goal, judged, meets) => {
    const missed = judged.filter((own) => !(own.exclusive.right && meets(own))).map((own) => own.exclusive.task);
    const outcome = missed.length
      ? `**Missed** in ${missed.length} of ${judged.length}: ${missed.join(", ")}`
      : `**Holds** in ${judged.length} of ${judged.length}`;
    return judged.length ? [`- Goal: ${goal}. ${outcome}.`] : [];
  };
  const tasks = byTask(runs).map(({ runs: own }) => objectOf(own, (run) => [run.way, run]));
  return [
    ...verdict(
      "exclusive sends fewer bytes than bash, in every task",
      tasks.filter(({ exclusive }) => exclusive.bytes),
      ({ exclusive, bash }) => exclusive.bytes.sent < bash.bytes.sent,
    ),
    ...verdict(
      "exclusive takes at most half of native's turns, in every task from real work",
      tasks.filter(({ exclusive }) => exclusive.realWork),
      ({ exclusive, native }) => exclusive.turns <= native.turns / 2,
    ),
  ];
}

export function report({ model, opencode, machine, runs }) {
  const cost = model === "scripted" ? scriptedCost : liveCost;
  const label =
    model === "scripted"
      ? "Scripted model: the cost of a correct solution, not what a model would choose."
      : `Live model: ${model}.`;
  const strays = runs.flatMap(({ task, way, outsideWrites }) =>
    outsideWrites.map((path) => `- ${task} (${way}) wrote outside its folder: ${path}`),
  );
  return [
    `${label} OpenCode ${opencode} on ${machine}.`,
    taskTable(runs, cost),
    totalsTable(runs, cost),
    [...goals(runs), ...losses(runs, cost), ...strays].join("\n"),
  ].join("\n\n");
}

/** The page with a new report between its markers. */
export function withReport(page, results, suffix = "") {
  const [start, end] = [`<!-- eval${suffix} -->`, `<!-- /eval${suffix} -->`];
  const marked = new RegExp(`(?<=${start}).*(?=${end})`, "s");
  if (!marked.test(page)) throw new Error(`The page has no ${start} and ${end} markers.`);
  return page.replace(marked, () => `\n\n${report(results)}\n\n`);
}
