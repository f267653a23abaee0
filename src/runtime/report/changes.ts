import { type LineSample, rowChars } from "../../core/line-sample.js";
import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { clip, count, oneLine } from "../../core/text.js";
import type { Change, SealedChange } from "../../workspace/journal/history.js";
import type { RunSettings } from "../options.js";

const listed = 10;
const letters = { created: "A", modified: "M", deleted: "D" };

const counts = ({ added, removed }: Pick<Change, "added" | "removed">): string =>
  (added ? ` +${added}` : "") + (removed ? ` -${removed}` : "");

const shortPath = (path: string): string => clip(path, 200).replaceAll("\n", "\\n");

export function describeChange(change: SealedChange): string {
  const { kind, path, movedFrom, by } = change;
  const what = movedFrom
    ? `R ${shortPath(movedFrom)} → ${shortPath(path)}${counts(change.movedWith ?? { added: 0, removed: 0 })}`
    : `${letters[kind]} ${shortPath(path)}${counts(change)}`;
  return by === "command" ? `${what} (command)` : what;
}

/** One line, which stays short however many files there are. A move counts as one file, with only the lines that differ. */
export async function summarizeChanges(all: SealedChange[], show: (path: string) => string): Promise<string> {
  const sources = new Set<string | undefined>();
  await inSlices(all, ({ movedFrom }) => sources.add(movedFrom));
  const changes = all.filter(({ path }) => !sources.has(path));
  const describe = (some: SealedChange[]): string =>
    some
      .map(({ path, movedFrom, ...rest }) => ({ ...rest, path: show(path), movedFrom: movedFrom && show(movedFrom) }))
      .map(describeChange)
      .join(", ");
  if (changes.length <= listed) return describe(changes);
  const inPlace = changes.filter(({ movedFrom }) => !movedFrom);
  const total = (key: "added" | "removed"): number =>
    changes.reduce((sum, change) => sum + (change.movedFrom ? (change.movedWith?.[key] ?? 0) : change[key]), 0);
  const kinds: [string, number][] = [
    ...Object.keys(letters).map((kind): [string, number] => [
      kind,
      inPlace.filter((each) => each.kind === kind).length,
    ]),
    ["moved", changes.length - inPlace.length],
    ["by commands", changes.filter(({ by }) => by === "command").length],
  ];
  const tally = kinds.flatMap(([kind, number]) => (number > 0 ? `${number} ${kind}` : [])).join(", ");
  const lines = counts({ added: total("added"), removed: total("removed") });
  const first = describe(changes.slice(0, listed / 2));
  return `${changes.length} files (${tally})${lines}: ${first} and ${changes.length - listed / 2} more`;
}

export const describeGitLine = (git: string): string => `git: ${oneLine(git, 300)}`;

/** The files, and then git's own state. */
export async function summarizeRun(
  changes: SealedChange[],
  git: string | undefined,
  show: (path: string) => string,
): Promise<string> {
  return [await summarizeChanges(changes, show), git && describeGitLine(git)].filter(Boolean).join("; ");
}

/** What patterns and functions did to the files that are still changed. `changes` have absolute paths. */
export async function describeLines(
  kept: LineSample,
  project: Project,
  changes: Change[],
  { maxOutputLines, maxOutputChars }: Pick<RunSettings, "maxOutputLines" | "maxOutputChars">,
): Promise<string[]> {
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
