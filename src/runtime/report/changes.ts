import { clip } from "../../core/text.js";
import type { Change } from "../../workspace/journal/history.js";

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
