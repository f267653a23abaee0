import * as z from "zod/mini";
import { bytes, natural, noInput, text, word } from "../../core/validate.js";
import type { Capped } from "../capped.js";
import { operation, planned, returns } from "../operation.js";

export interface DbTable {
  name: string;
  columns: { name: string; type: string }[];
}

/** Read-only SQL. `name` is a database that the user has configured, or the path of a SQLite file. */
export interface Db {
  /** The configured names. */
  list(): Promise<string[]>;
  /** Tables and views. */
  tables(name: string): Promise<DbTable[]>;
  /**
   * One statement that gives rows. `params` fill $1, $2 in PostgreSQL, and ? in SQLite and MySQL.
   * Integers past 2^53 are bigints, decimals and dates are strings, and JSON columns are parsed.
   * `maxRows` defaults to 10,000.
   */
  query(
    name: string,
    sql: string,
    params?: unknown[],
    options?: { maxRows?: number },
  ): Promise<Capped<Record<string, unknown>>>;
}

export interface DbOptions {
  /** postgres://, mysql:// and sqlite: URLs by name. */
  databases?: Record<string, string>;
}

/** The `data` that these give is a packed `Rows`, which the host passes on unread. */
export const dbOperations = {
  list: operation({
    name: "db.list",
    input: noInput,
    output: returns<string[]>(),
    needs: () => [],
    keepsFolders: true,
  }),
  tables: operation({
    name: "db.tables",
    input: z.strictObject({ name: word }),
    output: returns<{ data: Uint8Array }>(),
    needs: planned,
    keepsFolders: true,
  }),
  query: operation({
    name: "db.query",
    input: z.strictObject({ name: word, sql: text, maxRows: natural, data: bytes }),
    output: returns<{ data: Uint8Array }>(),
    needs: planned,
    keepsFolders: true,
  }),
};
