// What PostgreSQL and MySQL have in common: a connection for one statement, which a second connection can end.
import { CodeModeError, codeOf, type ErrorCode, hasCode } from "../../core/errors.js";
import { ignoring } from "../../core/trace.js";
import type { Question, Rows } from "../messages.js";
import { RowCollector } from "./rows.js";

/** It is inside a read-only transaction, which is never committed. */
export interface ServerConnection {
  /** Identifies it on the server. Its number alone could be another's after a restart, or behind a load balancer. */
  identity: string;
  /** Resolves to whether the server may still be working on the statement. */
  read(sql: string, params: unknown[], into: RowCollector): Promise<boolean>;
  /** Ends another connection of the same login, if this server still has it. */
  terminate(identity: string): Promise<void>;
  close(): Promise<void>;
}

export interface ServerDriver {
  connect(url: string): Promise<ServerConnection>;
  /** Gives the rows that `Rows` describes for "tables". */
  tablesSql: string;
}

export const droppedConnection = (): CodeModeError =>
  new CodeModeError("ECONNRESET", "the connection to the database was lost.", "This call changed nothing. Try again.");

const loginRefused: [ErrorCode, string] = ["EACCES", "the server refused the login"];
const noSuchDatabase: [ErrorCode, string] = ["ENOENT", "the server has no such database"];
const badUrl: [ErrorCode, string] = ["INVALID_ARGUMENT", "its URL is malformed; a password must be percent-encoded"];
const connectFailures: Record<string, [ErrorCode, string]> = {
  ECONNREFUSED: ["ECONNREFUSED", "nothing is listening at its address"],
  ENOENT: ["ENOENT", "a socket or a file that its URL names does not exist"],
  ENOTFOUND: ["ENOTFOUND", "its host's name is unknown"],
  ETIMEDOUT: ["ETIMEDOUT", "the server did not answer in time"],
  ERR_INVALID_URL: badUrl,
  "28000": loginRefused,
  "28P01": loginRefused,
  "3D000": noSuchDatabase,
  ER_ACCESS_DENIED_ERROR: loginRefused,
  ER_DBACCESS_DENIED_ERROR: loginRefused,
  ER_BAD_DB_ERROR: noSuchDatabase,
};

/** The system's and the server's errors quote parts of the URL, so only their codes are told. A driver's own have no code. */
function connectFailure(error: unknown): CodeModeError {
  const given = codeOf(error);
  const unknown: [ErrorCode, string] = ["EFAILED", String(given ?? (error as Error).message)];
  const [code, words] = connectFailures[String(given)] ?? unknown;
  return new CodeModeError(
    code,
    `cannot connect: ${words}.`,
    "Tell the user to check the server and the option databases.",
  );
}

async function terminate(driver: ServerDriver, url: string, { identity }: ServerConnection): Promise<void> {
  const second = await driver.connect(url);
  await second.terminate(identity).finally(() => second.close());
}

let stopCurrent: (() => Promise<void>) | undefined;

/** Ends the statement that is running, if there is one, on its server. */
export async function stopServerQuery(): Promise<void> {
  await stopCurrent?.();
}

export async function askServer(
  driver: ServerDriver,
  url: string,
  question: Question,
  params: unknown[],
): Promise<Rows> {
  const connection = await driver.connect(url).catch((error) => Promise.reject(connectFailure(error)));
  const stop = (): Promise<void> => terminate(driver, url, connection).catch(ignoring("ending a statement"));
  stopCurrent = stop;
  try {
    const collector = new RowCollector(question);
    const sql = question.kind === "query" ? question.sql : driver.tablesSql;
    const isUnfinished = await connection.read(sql, params, collector);
    if (isUnfinished) await stop();
    return collector.rows;
  } catch (error) {
    // The server may not have noticed the lost connection, and would go on with the statement.
    if (hasCode(error, "ECONNRESET")) await stop();
    throw error;
  } finally {
    stopCurrent = undefined;
    await connection.close();
  }
}
