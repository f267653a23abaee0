import type { Client, CustomTypesConfig, DatabaseError, FieldDef } from "pg";
import { CodeModeError } from "../../core/errors.js";
import { settlesWithin } from "../../core/queues.js";
import { ignoring } from "../../core/trace.js";
import { dbLimits } from "../limits.js";
import { badSql, givesNoRows, refusedWrite, secondStatement, wrongParameterCount } from "./refusals.js";
import { exactInteger, type RowCollector } from "./rows.js";
import { droppedConnection, type ServerConnection, type ServerDriver } from "./server.js";

type Parser = (text: string) => unknown;

/** A row of the server's catalog. An id is 0 where the type has no array, or is no domain. */
interface CatalogType {
  id: number;
  arrayId: number;
  baseId: number;
}

const batchRows = 1_000;
const goodbyeMs = 500;
const terminateSql = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE pid || ' ' || extract(epoch FROM xact_start) = $1`;
const catalogSql = `SELECT oid AS id, typarray AS "arrayId", typbasetype AS "baseId"
  FROM pg_catalog.pg_type WHERE typdelim = ',' AND (typarray <> 0 OR typbasetype <> 0)`;
const noType = 0;
const textArray = 1009;
/** The ids of a type and of its array. */
const typeIds = {
  int8: [20, 1016],
  json: [114, 199],
  jsonb: [3802, 3807],
  numeric: [1700, 1231],
  date: [1082, 1182],
  timestamp: [1114, 1115],
  timestamptz: [1184, 1185],
  interval: [1186, 1187],
} as const;

function mapLeaves(value: unknown, parse: Parser): unknown {
  if (Array.isArray(value)) return value.map((member) => mapLeaves(member, parse));
  return value === null ? null : parse(value as string);
}

/** The driver's own parsers for these round numbers, and move dates into the local time zone. */
function exactTypes(client: Client, catalog: CatalogType[], into: RowCollector): CustomTypesConfig {
  const usual = (id: number): Parser => client.getTypeParser(id, "text");
  const listOf =
    (parse: Parser): Parser =>
    (text) =>
      mapLeaves(usual(textArray)(text), parse);
  const json: Parser = (text) => into.json(text);
  const special: Record<string, Parser> = { int8: exactInteger, json, jsonb: json };
  const parsers = new Map<number, Parser>();
  for (const [name, [id, arrayId]] of Object.entries(typeIds)) {
    const parse = special[name] ?? String;
    parsers.set(id, parse);
    parsers.set(arrayId, listOf(parse));
  }
  // The driver knows only some built-in arrays. Those of enums, domains and extensions have other ids in each database.
  function parserOf(id: number): Parser {
    const known = parsers.get(id) ?? usual(id);
    if (known !== usual(noType)) return known;
    const baseId = catalog.find((type) => type.id === id)?.baseId;
    if (baseId) return parserOf(baseId);
    const element = catalog.find(({ arrayId }) => arrayId === id);
    return element ? listOf(parserOf(element.id)) : known;
  }
  return { getTypeParser: parserOf };
}

function failureOf(error: unknown, params: unknown[]): unknown {
  if (error instanceof CodeModeError) return error;
  const { code, severity, message, hint, routine } = error as DatabaseError;
  if (code === "08P01" && routine === "exec_bind_message") return wrongParameterCount(params);
  // These classes are the server going away.
  if (!severity || /^(57P|08)/.test(code ?? "")) return droppedConnection();
  if (code === "25006" || code === "25001") return refusedWrite(`${message}.`);
  if (code === "42501")
    return new CodeModeError("EACCES", `${message}.`, "The login may not read that. Tell the user.");
  if (code === "42601" && routine === "exec_parse_message") return secondStatement();
  if (code === "42601") return badSql(`${message}.`, hint ?? "Correct the SQL. Placeholders are $1, $2 and so on.");
  return badSql(`${message}.`, hint);
}

/** Reads the rows. Resolves to true if it stopped inside a batch, so that the server may still be sending. */
async function stream(
  client: Client,
  catalog: CatalogType[],
  sql: string,
  params: unknown[],
  into: RowCollector,
): Promise<boolean> {
  const { default: Cursor } = await import("pg-cursor");
  const values = params.map((value) => (value instanceof Date ? value.toISOString() : value));
  const cursor = new Cursor(sql, values, { rowMode: "array", types: exactTypes(client, catalog, into) });
  // The server describes the statement at once, and runs it only when the cursor is read.
  into.rows.columns = await new Promise<string[]>((resolve, reject) => {
    client.connection.once("rowDescription", ({ fields }) => resolve(fields.map(({ name }: FieldDef) => name)));
    client.connection.once("noData", () => reject(givesNoRows()));
    cursor.on("error", reject);
    client.query(cursor);
  });
  const tooLarge = new Promise<[]>((resolve) => {
    cursor.on("row", (row) => {
      if (!into.add(row) && into.rows.values.length < into.maxRows) resolve([]);
    });
  });
  for (let isMore = true; isMore && !into.rows.truncated; ) {
    const wanted = Math.min(batchRows, into.maxRows + 1 - into.rows.values.length);
    isMore = (await Promise.race([cursor.read(wanted), tooLarge])).length === wanted;
  }
  if (into.rows.truncated && into.rows.values.length < into.maxRows) return true;
  await cursor.close();
  // Up to version 15 set_config can reset the mode. A write after that is rolled back, and must not seem to have succeeded.
  const mode = await client.query("SHOW transaction_read_only");
  if (mode.rows[0].transaction_read_only !== "on")
    throw refusedWrite("the statement left that mode, and was rolled back.");
  return false;
}

async function connect(url: string): Promise<ServerConnection> {
  const { default: pg } = await import("pg");
  const client = new pg.Client({
    connectionString: url,
    connectionTimeoutMillis: dbLimits.connectMs,
    fallback_application_name: "code-mode",
  });
  // A cursor that is closing, or has had its last row, is not told of a lost connection and would wait for ever.
  const lost = new Promise<never>((_, reject) => client.on("error", reject));
  lost.catch(ignoring("talking to PostgreSQL, which the statement reports"));
  async function close(): Promise<void> {
    // `end` waits for the other side, and a proxy that has lost its server may never answer.
    await settlesWithin(client.end(), goodbyeMs);
    client.connection.stream.destroy();
  }
  try {
    await client.connect();
    // This comes before the transaction, which would be aborted if the login may not read the catalog.
    const catalog = await client.query<CatalogType>(catalogSql).catch(ignoring("reading PostgreSQL's types"));
    await client.query("BEGIN READ ONLY");
    // After its first query a transaction can no longer be made read-write.
    const own = await client.query("SELECT pg_backend_pid() || ' ' || extract(epoch FROM now()) AS identity");
    return {
      identity: own.rows[0].identity,
      close,
      read(sql, params, into) {
        const reading = Promise.race([stream(client, catalog?.rows ?? [], sql, params, into), lost]);
        return reading.catch((error) => Promise.reject(failureOf(error, params)));
      },
      async terminate(other) {
        await client.query(terminateSql, [other]);
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}

export const postgres: ServerDriver = {
  connect,
  tablesSql: `
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE n.nspname || '.' || c.relname END,
      a.attname, format_type(a.atttypid, a.atttypmod)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^(pg_|information_schema$)' AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY 1, a.attnum`,
};
