// Which files are a database's. Writing one under a process that has it open can ruin all of it.

import type { Member } from "../change-set/walk.js";

const databaseEnding = /\.(db|db3|s3db|sqlite3?|duckdb|ddb|mdb|realm|rdb)$/i;
const sqliteMagic = "SQLite format 3\0";
/** SQLite and DuckDB keep a database's latest changes beside it, under its name and one of these. */
const logEndings = ["-wal", "-journal", ".wal"];

export const logsOf = (database: string): string[] => logEndings.map((ending) => database + ending);

/** The database whose log this would be, or else the path itself. */
export function databaseOf(path: string): string {
  const ending = logEndings.find((each) => path.endsWith(each));
  return ending ? path.slice(0, -ending.length) : path;
}

/** The other files that would be of one database with this. */
export function companionsOf(path: string): string[] {
  const database = databaseOf(path);
  return [database, ...logsOf(database)].filter((each) => each !== path);
}

/** By its name, or else by its first bytes. */
export function isDatabase(path: string, data?: Buffer): boolean {
  return databaseEnding.test(path) || data?.toString("latin1", 0, sqliteMagic.length) === sqliteMagic;
}

/** The file by which a folder is known as that of PostgreSQL, MySQL, MongoDB, or LevelDB and its kin. */
export function serverMarkerAmong(entries: Member[]): string | undefined {
  const has = (wanted: string): boolean => entries.some(([name]) => name === wanted);
  if (has("CURRENT") && has("LOCK")) return "CURRENT";
  return ["PG_VERSION", "ibdata1", "WiredTiger"].find(has);
}
