import type { DbOptions } from "./contract.js";

export function mentionDb({ databases }: DbOptions): string {
  // The option has not been checked yet.
  const names = typeof databases === "object" ? Object.keys(databases ?? {}) : [];
  const line = "db.query(name, sql, params?) → rows; db.tables(name). Read-only. name: a SQLite file";
  return names.length > 0 ? `${line}, or one of ${names.join(", ")}` : line;
}
