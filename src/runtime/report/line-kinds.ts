// What a line of output says, by the words and shapes that tools have in common.

/** No more of a line is read, which bounds what the patterns can cost. */
export const lineChars = 1_000;

/** A word of failure counts as a label or in capitals, since prose and source code use the same words. */
const labelled =
  /(^|[\s:\]])([\w.$]*(Error|Exception)|error|fatal|panic)( ?\[\w+\]| [A-Z]+\d+)?(:\s|:$| {2})|: \w+(Error|Exception)$/;
const shouted = /(^|[\s[])(FAIL(ED|URE)?|ERROR|FATAL)([\s:\]!]|$)|^E(: | {2})|^\s*([✖✕×✗●] |not ok\b)/;
const spelledOut = /\b(panicked at|undefined reference)\b|(^|\s)[1-9]\d* fail(ed|ing|ures?)\b/;
const endsLikeCode = /[;{,]$/;

export function marksFailure(line: string): boolean {
  const start = line.slice(0, lineChars).trimEnd();
  return shouted.test(start) || spelledOut.test(start) || (labelled.test(start) && !endsLikeCode.test(start));
}

/** Such as `cart.ts:12`, `cart.ts(12,3)` or `"cart.py", line 12`. */
export const hasPlace = (line: string): boolean => /\w\.[a-z]\w{0,5}(:\d|\(\d+,\d|", line \d)/i.test(line);

export const hasOwnPlace = (line: string): boolean => hasPlace(line) && !/node_modules|site-packages/.test(line);

export const isCount = (line: string): boolean =>
  /(^|\s)\d+ (pass|fail|error|problem)|\b(tests|pass|fail) \d+$/.test(line);

/** One side of a comparison: by name, or as a line of a diff other than its legend. */
export const showsValue = (line: string): boolean =>
  /^\s*((expected|received|actual|left|right)\b.*: |[-+] (?!expected|received|actual))/i.test(line);

/** Lines are of one kind if they differ only in their numbers, names, paths and quotes. */
export function kindOf(line: string): string {
  const words = line.replace(/'[^']*'|"[^"]*"|‘[^’]*’|`[^`]*`/g, "0").match(/\S+/g) ?? [];
  const varies = (word: string): boolean => /\d|\w[./\\_]\w|[a-z][A-Z]/.test(word) && !/Error|Exception/.test(word);
  return words.map((word) => (varies(word) ? "0" : word)).join(" ");
}

export function tally(keys: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/** What a task runner puts before each line of a task: `web:build: `, `web build: `, `[web] ` or `web | `. */
const taskLabel = /^([^\s:]+[: ][^\s:]+:|\[[^\]]+\]|[a-z]\S* +\|)( |$)/;
const leastLabelled = 5;

/** The part of each line that the rules read: its start, without a label that many lines share. */
export function bareLines(lines: string[]): string[] {
  const starts = lines.map((line) => line.slice(0, lineChars).trimEnd());
  const labels = starts.map((line) => taskLabel.exec(line)?.[0] ?? "");
  const counts = tally(labels);
  return starts.map((line, at) => {
    const label = labels[at] ?? "";
    const isShared = (counts.get(label) ?? 0) >= leastLabelled;
    return isShared && !marksFailure(label) ? line.slice(label.length) : line;
  });
}
