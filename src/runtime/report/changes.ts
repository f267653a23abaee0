import { inSlices } from "../../core/queues.js";
import { clip, oneLine } from "../../core/text.js";
import type { Change, SealedChange } from "../../workspace/journal/history.js";

const listed = 10;
const letters = { created: "A", modified: "M", deleted: "D" };

const counts = ({ added, removed }: Pick<Change, "added" | "removed">): string =>
  (added ? ` +${added}` : "") + (removed ? ` -${removed}` : "");

export const shortPath = (path: string): string => clip(path, 200).replaceAll("\n", "\\n");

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
  const present = kinds.filter(([, number]) => number > 0);
  const tally = present.map(([kind, number]) => (number === changes.length ? kind : `${number} ${kind}`)).join(", ");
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
