/** A Markdown table, padded as the formatter would, so that a refreshed page passes the linter. */
export function table(head, rows) {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((cells) => cells[column].length)));
  const rule = widths.map((width, column) => (column ? ":" : "").padStart(width, "-"));
  const padded = (cell, column) => (column ? cell.padStart(widths[column]) : cell.padEnd(widths[column]));
  return [head, rule, ...rows].map((cells) => `| ${cells.map(padded).join(" | ")} |`).join("\n");
}
