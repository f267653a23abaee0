// Lines of a command's output that are known to say nothing of a failure. Whatever is not recognised stays.
import { stripVTControlCharacters } from "node:util";
import { count } from "../../core/text.js";
import { dropFrames } from "./frames.js";

interface Output {
  lines: string[];
  /** A tick alone may be any program's, and is a passing test's only above a test runner's summary. */
  hasSummary: boolean;
}

/** How many lines from `at` are noise. */
type Rule = (output: Output, at: number) => number;

const summary = /^ *(Tests:? +\d|Test Files +\d|[ℹ#] tests \d|\d+ pass(ing|ed)?\b)/m;
const tick = /^\s*[✓✔√] /;
const duration = /\d ?m?s[)\]]?\s*$/;
const passed = new RegExp(
  [
    /^ ?PASS +\S+\.[cm]?[jt]sx?( |\r?$)/, // Jest
    /^[^\s:]+\.py::.* PASSED +(\[ *\d+%\])?\r?$|^(\[gw\d+\] \[ *\d+%\] )?PASSED \S+\.py::/, // pytest
    /^(\S+\.py )?\.+ +\[ *\d+%\]\r?$/,
    /^test \S.* \.\.\. ok\r?$/, // cargo
    /^\s*--- PASS: |^ok +\t\S+\t|^\? +\t\S+\t\[no test files\]/, // go
  ]
    .map(({ source }) => source)
    .join("|"),
);
const goStatus = /^\s*(=== (RUN|PAUSE|CONT|NAME) |--- (PASS|FAIL|SKIP): )/;
const tapPassed = /^\s*ok \d+ - (?!.* # (SKIP|TODO))/;
const tapDetail = /^\s*(duration_ms: [\d.]+|type: '\w+')\r?$/;

/** `ok`, with the heading and the timing that `node --test` puts around it. */
function tapTest({ lines }: Output, at: number): number {
  const ok = lines[at]?.trimStart().startsWith("# Subtest: ") ? at + 1 : at;
  if (!tapPassed.test(lines[ok] ?? "")) return 0;
  let end = ok + 2;
  while (tapDetail.test(lines[end] ?? "")) end++;
  const hasTiming = lines[ok + 1]?.trim() === "---" && lines[end]?.trim() === "...";
  return (hasTiming ? end : ok) + 1 - at;
}

function passingTest(output: Output, at: number): number {
  const line = output.lines[at] ?? "";
  if (passed.test(line) || (tick.test(line) && (output.hasSummary || duration.test(line)))) return 1;
  // Go's heading says whose output follows, or which test never ended.
  if (line.startsWith("=== ")) return Number(goStatus.test(line) && goStatus.test(output.lines[at + 1] ?? ""));
  return tapTest(output, at);
}

const building = /^ +(Compiling|Checking|Downloading|Downloaded|Fresh) [\w-]+ v\d|^go: downloading \S+ v\d/;

/** The last of a run stays, as it says how far the work got. */
const buildStep: Rule = ({ lines }, at) => Number(building.test(lines[at] ?? "") && building.test(lines[at + 1] ?? ""));

const nodeFrame = /^\s+(at )?(async |new )?[\w.<>$]+ \(node:(internal\/|async_hooks)[\w/]*:\d+:\d+\)\r?$/;

function runtimeFrame({ lines }: Output, at: number): number {
  if (nodeFrame.test(lines[at] ?? "")) return 1;
  return /^ +\d+: /.test(lines[at] ?? "") && /^ +at \/rustc\/\w+\/library\//.test(lines[at + 1] ?? "") ? 2 : 0;
}

const rules: [what: string, rule: Rule][] = [
  ["passing tests", passingTest],
  ["progress", buildStep],
  ["the runtime's stack frames", runtimeFrame],
];
/** Longer lines are never noise, which also bounds what the patterns can cost. */
const lineChars = 1_000;
const leastRepeats = 5;

export interface Quieted {
  text: string;
  /** Such as "160 lines of passing tests". Frames and repeats are counted where they stood. */
  dropped: string[];
}

function countRepeats(lines: string[]): string[] {
  const kept: string[] = [];
  for (let start = 0, end = 1; start < lines.length; start = end++) {
    while (lines[end] === lines[start]) end++;
    if (end - start < leastRepeats) kept.push(...lines.slice(start, end));
    else kept.push(lines[start] ?? "", `... [the same line ${end - start - 1} more times]`);
  }
  return kept;
}

export function dropNoise(given: string): Quieted {
  const text = dropFrames(stripVTControlCharacters(given));
  const lines = text.split("\n");
  const output = { lines: lines.map((line) => (line.length > lineChars ? "" : line)), hasSummary: summary.test(text) };
  const counts = new Map<string, number>();
  const noiseAt = (at: number): number => {
    for (const [what, rule] of rules) {
      const length = rule(output, at);
      if (length === 0) continue;
      counts.set(what, (counts.get(what) ?? 0) + length);
      return length;
    }
    return 0;
  };
  const kept: string[] = [];
  for (let at = 0; at < lines.length; ) {
    const length = noiseAt(at);
    if (length === 0) kept.push(lines[at] ?? "");
    at += length || 1;
  }
  const dropped = Array.from(counts, ([what, number]) => `${count(number, "line")} of ${what}`);
  return { text: countRepeats(kept).join("\n"), dropped };
}

/** Splitting more than this into lines could use up a script's memory. */
const mostChars = 8_000_000;

/** For output that a limit is about to cut blindly, before the run's result can cut it by meaning. */
export function quietIfOver(chars: number, output: string): string {
  if (output.length <= chars || output.length > mostChars) return output;
  const { text, dropped } = dropNoise(output);
  return dropped.length > 0 ? `${text.trimEnd()}\n... [${dropped.join(", ")} omitted] ...` : text;
}
