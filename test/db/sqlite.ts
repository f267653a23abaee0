import { DatabaseSync } from "@photostructure/sqlite";

/** A connection such as an application has, which has run `sql`. */
export function sqliteFile(path, sql) {
  const database = new DatabaseSync(path);
  database.exec(`PRAGMA synchronous = OFF; ${sql}`);
  return database;
}
