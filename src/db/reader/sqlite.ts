import type { StatementSyncInstance as Statement } from "@photostructure/sqlite";
import { CodeModeError, codeOf, hasCode, invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import type { FileSource, Question, Rows } from "../messages.js";
import {
  badSql,
  givesNoRows,
  refuseCompoundValues,
  refusedWrite,
  secondStatement,
  wrongParameterCount,
} from "./refusals.js";
import { exactInteger, RowCollector } from "./rows.js";
import { type Database, readConsistently } from "./sqlite-file.js";
import { defineRegexp } from "./sqlite-regexp.js";

const outOfRange = 25;
const blankOrComment = /[\s;]+|--[^\n]*|\/\*.*?(\*\/|$)/gs;

/** The driver gives no result code for an error that comes while rows are read, so it is recognised by SQLite's message. */
function failureOf(error: unknown): unknown {
  if (!hasCode(error, "ERR_SQLITE_ERROR")) return error;
  const words = `${(error as Error).message}.`;
  if (/readonly database/.test(words)) return refusedWrite(words);
  if (/^not authorized|^authorization denied/.test(words)) {
    return new CodeModeError("DENIED", "SQLite may use no file but this one.", "Query each file by itself.");
  }
  if (/not a database|disk image is malformed/.test(words)) return invalid(words, "Give a SQLite file that is whole.");
  if (/database is locked/.test(words)) return new CodeModeError("EBUSY", words, "Try again, or query a copy of it.");
  return badSql(words);
}

/** SQLite prepares the first statement and ignores the rest. Its copy of that statement shows where it stopped. */
function refuseSecondStatement(statement: Statement, sql: string): void {
  const semicolons = (statement.expandedSQL ?? "").split(";").length - 1;
  const parts = sql.split(";");
  // A first statement that runs to the end of the text has every semicolon, and what follows the last is its own.
  const isWhole = semicolons === parts.length - 1 && !statement.expandedSQL?.endsWith(";");
  if (!isWhole && parts.slice(semicolons).join(";").replace(blankOrComment, "") !== "") throw secondStatement();
}

/** Whether the statement has a placeholder for each of the values. This only binds them, and runs nothing. */
function accepts(statement: Statement, values: unknown[]): boolean {
  try {
    statement.iterate(...values);
    return true;
  } catch (error) {
    if ((error as { errcode?: number }).errcode === outOfRange) return false;
    throw error;
  }
}

function bound(value: unknown): unknown {
  if (typeof value === "string" && value.includes("\0")) {
    throw invalid("a text in params has a NUL character, at which it would be cut.", "Pass it as bytes.");
  }
  if (value instanceof Date) return value.toISOString();
  // As a double, 5 would not equal the text "5", and 7 / ? would not be whole.
  return typeof value === "boolean" || Number.isSafeInteger(value) ? BigInt(value as number) : value;
}

function exactValue(value: unknown): unknown {
  if (value instanceof Uint8Array) return asBuffer(value);
  return typeof value === "bigint" ? exactInteger(value) : value;
}

function query(database: Database, sql: string, params: unknown[], into: RowCollector): void {
  if (sql.replace(blankOrComment, "") === "") throw givesNoRows();
  const statement = database.prepare(sql);
  refuseSecondStatement(statement, sql);
  into.rows.columns = statement.columns().map(({ name }) => name);
  if (into.rows.columns.length === 0) throw givesNoRows();
  const values = params.map(bound);
  // SQLite takes a placeholder with no value for NULL.
  if (!accepts(statement, values) || accepts(statement, [...values, null])) throw wrongParameterCount(params);
  for (const row of statement.iterate(...values)) if (!into.add(row.map(exactValue))) break;
}

function tables(database: Database, into: RowCollector): void {
  const names = database.prepare(
    "SELECT name FROM pragma_table_list WHERE type != 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name",
  );
  const columns = database.prepare("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1");
  for (const [table] of names.all()) {
    try {
      for (const column of columns.all(table)) into.add([table, ...column]);
    } catch (error) {
      // Such as a view of a dropped table, or a table that needs an extension.
      if (codeOf(error) !== "ERR_SQLITE_ERROR") throw error;
      into.add([table, null, null]);
      into.note(`db.tables cannot tell the columns of ${table}: ${(error as Error).message}.`);
    }
  }
}

export function askFile(source: FileSource, question: Question, params: unknown[]): Rows {
  refuseCompoundValues(params);
  try {
    return readConsistently(source, (database) => {
      defineRegexp(database);
      const collector = new RowCollector(question);
      if (question.kind === "query") query(database, question.sql, params, collector);
      else tables(database, collector);
      return collector.rows;
    });
  } catch (error) {
    throw failureOf(error);
  }
}
