import * as z from "zod/mini";
import { CodeModeError, invalid } from "../../core/errors.js";
import { inMiB } from "../../core/limits.js";
import { some } from "../../core/text.js";
import { cap, check, optionsOf, refuseArguments, word } from "../../core/validate.js";
import { pack, unpack } from "../../core/values.js";
import { dbLimits } from "../../db/limits.js";
import type { Rows } from "../../db/messages.js";
import { capped } from "../capped.js";
import type { Context } from "../context.js";
import { type Db, type DbTable, dbOperations } from "./contract.js";

function isParameter(value: unknown): boolean {
  if (value instanceof Date) return !Number.isNaN(value.getTime());
  if (value instanceof Promise || Number.isNaN(value)) return false;
  return ["string", "number", "bigint", "boolean", "object"].includes(typeof value);
}

const parameters = z.array(z.custom(isParameter, "a string, a number, a boolean, a valid Date, bytes or null"));
const queryOptions = optionsOf({ maxRows: cap });

function packParameters(params: unknown): Buffer {
  const data = pack(check(parameters, params ?? [], "params"));
  if (data.length <= dbLimits.paramBytes) return data;
  throw new CodeModeError("LIMIT", `the limit for params is ${inMiB(dbLimits.paramBytes)}.`);
}

/** A join often has two columns of one name, and a row as an object would lose the first. */
function distinctKeys(columns: string[]): string[] {
  const keys: string[] = [];
  for (const column of columns) {
    let key = column;
    for (let n = 2; keys.includes(key) || (key !== column && columns.includes(key)); n++) key = `${column}_${n}`;
    keys.push(key);
  }
  return keys;
}

function asTables(values: unknown[][]): DbTable[] {
  const tables = new Map<string, DbTable>();
  for (const [table, name, type] of values as [string, string | null, string][]) {
    const entry = tables.get(table) ?? { name: table, columns: [] };
    if (name !== null) entry.columns.push({ name, type });
    tables.set(table, entry);
  }
  return [...tables.values()];
}

export function createDb({ host, calls }: Context): Db {
  function rowsIn({ data }: { data: Uint8Array }): Rows {
    const rows = unpack(data) as Rows;
    for (const note of rows.notes) host.note(note);
    return rows;
  }

  return {
    list: calls.define("db.list", (...given: unknown[]) => {
      refuseArguments(given, "db.tables(name) lists a database's tables.");
      return host.call(dbOperations.list, {});
    }),

    tables: calls.define("db.tables", async (name) =>
      asTables(rowsIn(await host.call(dbOperations.tables, { name })).values),
    ),

    query: calls.define("db.query", async (name, sql, params, options) => {
      if (typeof sql !== "string") throw invalid("it takes a database's name or a SQLite file's path, then the SQL.");
      check(word, sql, "sql");
      const wanted = check(queryOptions, options, "options")?.maxRows ?? dbLimits.defaultRows;
      const maxRows = Math.min(wanted, Number.MAX_SAFE_INTEGER);
      const answer = await host.call(dbOperations.query, { name, sql, maxRows, data: packParameters(params) });
      const { columns, values, truncated } = rowsIn(answer);
      const keys = distinctKeys(columns);
      const renamed = keys.filter((key, index) => key !== columns[index]);
      if (renamed.length > 0) host.note(`db.query numbered the columns whose names repeat: ${some(renamed)}.`);
      const rows = values.map((row) => Object.fromEntries(keys.map((key, index) => [key, row[index]])));
      return capped(rows, truncated);
    }),
  };
}
