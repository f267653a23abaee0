import { shownPath } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { clip, count } from "../../core/text.js";
import { rowChars } from "../../sdk/fs/shown-lines.js";
import type { Call } from "../../sdk/handler.js";
import type { Change } from "../../workspace/journal/history.js";
import type { RunSettings } from "../options.js";

const listed = 10;
const letters = { created: "A", modified: "M", deleted: "D" };

const counts = ({ added, removed }: Pick<Change, "added" | "removed">): string =>
  (added ? ` +${added}` : "") + (removed ? ` -${removed}` : "");

export const describeChange = (change: Change): string =>
  `${letters[change.kind]} ${clip(change.path, 200).replaceAll("\n", "\\n")}${counts(change)}${change.by === "command" ? " (command)" : ""}`;

/** One line, which stays short however many files there are. */
export function summarizeChanges(changes: Change[]): string {
  if (changes.length <= listed) return changes.map(describeChange).join(", ");
  const total = (key: "added" | "removed"): number => changes.reduce((sum, change) => sum + change[key], 0);
  const kinds = Object.keys(letters).flatMap((kind) => {
    const number = changes.filter((change) => change.kind === kind).length;
    return number > 0 ? `${number} ${kind}` : [];
  });
  const byCommand = changes.filter(({ by }) => by === "command").length;
  const all = `${changes.length} files (${[...kinds, ...(byCommand ? [`${byCommand} by commands`] : [])].join(", ")})`;
  const first = changes
    .slice(0, listed / 2)
    .map(describeChange)
    .join(", ");
  return `${all}${counts({ added: total("added"), removed: total("removed") })}: ${first} and ${changes.length - listed / 2} more`;
}

/** What patterns and functions did to the files that are still changed. `changes` have absolute paths. */
export async function describeLines(
  { shownLines, project }: Pick<Call, "shownLines" | "project">,
  changes: Change[],
  { maxOutputLines, maxOutputChars }: Pick<RunSettings, "maxOutputLines" | "maxOutputChars">,
): Promise<string[]> {
  const { kept } = shownLines;
  if (kept.total === 0) return [];
  const standing = new Set<string>();
  await inSlices(changes, ({ path, kind }) => kind !== "deleted" && standing.add(path));
  // They are never cut, so they must leave most of a small output to the script.
  const maxRows = Math.floor(Math.min(maxOutputLines, maxOutputChars / rowChars) / 4);
  const chosen = kept.choose(({ file }) => standing.has(file), maxRows);
  const rows = chosen.flatMap(({ file, line, removed, added }) => {
    const place = `${clip(shownPath(project, file), 200)}:${line}`;
    return [
      ...(removed === undefined ? [] : [`${place} - ${removed}`]),
      ...(added === undefined ? [] : [`${place} + ${added}`]),
    ];
  });
  const left = kept.total - chosen.length;
  if (rows.length > 0 && left > 0) rows.push(`and ${count(left, "more changed line")}; the unusual ones are first`);
  return rows.map((row) => `  ${row.replace(/[\r\n]/g, " ").trimEnd()}`);
}
