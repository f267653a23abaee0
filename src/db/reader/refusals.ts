// The words for what every database refuses.
import { CodeModeError, invalid } from "../../core/errors.js";
import { count } from "../../core/text.js";

const readOnlyHint = "db only reads. Tell the user if a change is needed.";

export const refusedWrite = (words: string): CodeModeError =>
  new CodeModeError("DENIED", `the database is read-only here: ${words}`, readOnlyHint);

/** Preparing a statement shows whether it gives rows. Refusing those that give none covers settings, COMMIT, blocks of code and most writes. */
export const givesNoRows = (): CodeModeError => refusedWrite("a statement that gives no rows is not run.");

export const secondStatement = (): CodeModeError =>
  invalid("it takes one statement, and none was run.", "Call db.query once for each.");

export const badSql = (words: string, hint = "db.tables(name) lists the tables and their columns."): CodeModeError =>
  invalid(words, hint);

export const wrongParameterCount = (params: unknown[]): CodeModeError =>
  invalid(
    `params has ${count(params.length, "value")}, and the SQL has another number of placeholders.`,
    "Write ? for each value in SQLite and MySQL, and $1, $2 in PostgreSQL.",
  );

/** For SQLite and MySQL, which have no arrays. */
export function refuseCompoundValues(params: unknown[]): void {
  const index = params.findIndex(
    (value) => typeof value === "object" && value !== null && !(value instanceof Date || value instanceof Uint8Array),
  );
  if (index < 0) return;
  throw invalid(
    `params.${index} is an array or an object, which only PostgreSQL takes.`,
    "For IN, write one ? for each value. For JSON, pass JSON.stringify(value).",
  );
}
