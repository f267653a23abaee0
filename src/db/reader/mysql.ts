import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import type { Connection, FieldPacket, PrepareStatementInfo, QueryError, RowDataPacket } from "mysql2";
import { CodeModeError } from "../../core/errors.js";
import { ignoring } from "../../core/trace.js";
import { dbLimits } from "../limits.js";
import { badSql, givesNoRows, refuseCompoundValues, refusedWrite, wrongParameterCount } from "./refusals.js";
import { exactInteger, type RowCollector } from "./rows.js";
import { droppedConnection, type ServerConnection, type ServerDriver } from "./server.js";

/** The driver's declarations leave out what the server has said of the statement. */
type Prepared = PrepareStatementInfo & { columns: FieldPacket[]; parameters: FieldPacket[] };

const identitiesSql =
  "SELECT id, CONCAT_WS(' ', id, user, host, @@server_id) AS identity FROM information_schema.processlist";
const columnTypes = { bigint: 8, json: 245 };
const errors = {
  syntax: 1064,
  readOnly: 1792,
  insideXa: 1399,
  shutdown: 1053,
  killed: 1927,
  denied: [1142, 1143, 1227],
};

function failureOf(error: unknown): unknown {
  const { errno = 0, fatal, message, sqlState } = error as QueryError;
  if (fatal || errno === errors.killed || errno === errors.shutdown) return droppedConnection();
  if (!sqlState) return error;
  if (errno === errors.readOnly) return refusedWrite(`${message}.`);
  if (errno === errors.insideXa) return refusedWrite("the statement would end the read-only transaction.");
  if (errors.denied.includes(errno)) {
    return new CodeModeError("EACCES", `${message}.`, "The login may not do that. Tell the user.");
  }
  if (errno === errors.syntax) return badSql(`${message}.`, "It takes one statement, with ? for each value.");
  return badSql(`${message}.`);
}

function exactValue(value: unknown, field: FieldPacket | undefined, into: RowCollector): unknown {
  if (typeof value !== "string") return value;
  if (field?.columnType === columnTypes.bigint) return exactInteger(value);
  return field?.columnType === columnTypes.json || field?.extendedFormat === "json" ? into.json(value) : value;
}

/** The driver would send a number as a double and a bigint as text, and the server compares either inexactly. */
async function withTypedIntegers(params: unknown[]): Promise<unknown[]> {
  const { BIGINT } = (await import("mysql2")).default.TypedParameter;
  return params.map((value) => {
    if (typeof value !== "bigint" && !Number.isSafeInteger(value)) return value;
    const integer = BigInt(value as number | bigint);
    return integer < 2n ** 63n ? BIGINT(integer) : BIGINT.unsigned(integer);
  });
}

async function stream(connection: Connection, sql: string, params: unknown[], into: RowCollector): Promise<void> {
  refuseCompoundValues(params);
  const statement = (await promisify(connection.prepare.bind(connection))(sql)) as Prepared;
  if (statement.columns.length === 0) throw givesNoRows();
  if (statement.parameters.length !== params.length) throw wrongParameterCount(params);
  const values = await withTypedIntegers(params);
  await new Promise<void>((resolve, reject) => {
    let fields: FieldPacket[] = [];
    connection.once("error", reject);
    const execution: NodeJS.EventEmitter = statement.execute(values);
    execution.on("error", reject).on("end", resolve);
    execution.on("fields", (given: FieldPacket[] = []) => {
      fields = given;
      into.rows.columns = fields.map(({ name }) => name);
    });
    execution.on("result", (row: unknown) => {
      if (!Array.isArray(row) || into.add(row.map((value, index) => exactValue(value, fields[index], into)))) return;
      connection.pause();
      resolve();
    });
  });
}

async function connect(url: string): Promise<ServerConnection> {
  const { default: driver } = await import("mysql2");
  const connection = driver.createConnection({
    uri: url,
    connectTimeout: dbLimits.connectMs,
    flags: ["-LOCAL_FILES"],
    rowsAsArray: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
    timezone: "Z",
  });
  connection.on("error", ignoring("talking to MySQL, which the statement reports"));
  const awaitable = connection.promise();
  let isIdle = false;
  // A server logs, and may in the end block, a client that just disconnects. So that is done only in mid-statement.
  const close = async (): Promise<void> => (isIdle ? void connection.end() : connection.destroy());
  try {
    await awaitable.query("SET SESSION TRANSACTION READ ONLY");
    // Stored code can COMMIT an ordinary transaction and begin another. An XA transaction ends only by its random name.
    await awaitable.query(`XA START '${randomUUID()}'`);
    const [[row]] = await awaitable.query<RowDataPacket[]>(`${identitiesSql} WHERE id = CONNECTION_ID()`);
    isIdle = true;
    return {
      identity: row?.[1],
      close,
      async read(sql, params, into) {
        await stream(connection, sql, params, into).catch((error) => Promise.reject(failureOf(error)));
        isIdle = !into.rows.truncated;
        return !isIdle;
      },
      async terminate(other) {
        const [rows] = await awaitable.query<RowDataPacket[]>(`${identitiesSql} HAVING identity = ?`, [other]);
        for (const found of rows) await awaitable.query("KILL ?", [Number(found[0])]);
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}

export const mysql: ServerDriver = {
  connect,
  tablesSql: `
    SELECT IF(DATABASE() IS NULL, CONCAT(table_schema, '.', table_name), table_name) AS name,
      column_name, CAST(column_type AS CHAR)
    FROM information_schema.columns
    WHERE table_schema = DATABASE()
      OR DATABASE() IS NULL AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
    ORDER BY name, ordinal_position`,
};
