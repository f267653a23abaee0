// Opening a SQLite file so that all of it is read, whatever an application is doing with it, and nothing is made beside it.

import { constants, openSync, readSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type * as Sqlite from "@photostructure/sqlite";
import { CodeModeError } from "../../core/errors.js";
import { stampOf } from "../../core/files.js";
import { dbLimits } from "../limits.js";
import type { FileSource } from "../messages.js";

export type Database = Sqlite.DatabaseSyncInstance;

/**
 * "shared" takes SQLite's own locks. In WAL mode those are in the -shm file, which is there only while an application
 * has the database open, and which a reader must not make. Without it the database is "closed", or has a "lone log".
 */
type FileState = "shared" | "closed" | "lone log";

const uriQueries: Record<FileState, string> = { shared: "", closed: "immutable=1", "lone log": "vfs=unix-none" };
const attempts = 5;
/** The header's byte that is 2 in WAL mode. */
const readVersionOffset = 19;

/** A reader has one file. This stays open, because closing any descriptor of a file drops the process's locks on it. */
let header: number | undefined;

function isInWalMode(path: string): boolean {
  header ??= openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const byte = Buffer.alloc(1);
  readSync(header, byte, 0, 1, readVersionOffset);
  return byte[0] === 2;
}

function stateOf({ path, isConfined }: FileSource): FileState {
  if (!isInWalMode(path)) return "shared";
  const [log, index] = ["-wal", "-shm"].map((suffix) => statSync(path + suffix, { throwIfNoEntry: false }));
  if (log && index) return "shared";
  if (!log?.size) return "closed";
  // Without locks SQLite would remove the log on closing. Only a read-only mount prevents that.
  return isConfined ? "lone log" : "shared";
}

function stampWithLog(path: string): string {
  const stats = [path, `${path}-wal`].map((each) => statSync(each, { throwIfNoEntry: false }));
  return stats.map((stat) => (stat?.size ? stampOf(stat) : "")).join();
}

function withConnection<T>(source: FileSource, state: FileState, work: (database: Database) => T): T {
  const driver: typeof Sqlite = createRequire(source.driver)(source.driver);
  const { SQLITE_ATTACH, SQLITE_DENY, SQLITE_OK } = driver.constants;
  const uri = new URL(`${pathToFileURL(source.path)}?${uriQueries[state]}`);
  const options = { readOnly: true, readBigInts: true, returnArrays: true, timeout: dbLimits.lockMs };
  const database = new driver.DatabaseSync(uri, options);
  try {
    // SQLite follows links, and a command may have made one since the gate's check.
    if (database.location() !== source.path) throw new CodeModeError("ELOOP", "the file has been replaced by a link.");
    // This keeps the log's index in memory.
    if (state === "lone log") database.exec("PRAGMA locking_mode = EXCLUSIVE");
    database.exec("PRAGMA temp_store = MEMORY");
    // VACUUM INTO attaches its target too.
    database.setAuthorizer((action) => (action === SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK));
    return work(database);
  } finally {
    database.close();
  }
}

/** What `work` gives for one consistent state of the file. It may be called again. */
export function readConsistently<T>(source: FileSource, work: (database: Database) => T): T {
  for (let attempt = 0; attempt < attempts; attempt++) {
    const stamp = stampWithLog(source.path);
    const state = stateOf(source);
    const isUnchanged = (): boolean => stampWithLog(source.path) === stamp;
    try {
      const result = withConnection(source, state, work);
      if (state === "shared" || isUnchanged()) return result;
    } catch (error) {
      // An application that opens or closes the database meanwhile makes a sound file fail in many ways.
      const mayBeRace = state !== "shared" || /unable to open|disk I\/O/.test(String(error));
      if (!mayBeRace || isUnchanged()) throw error;
    }
  }
  throw new CodeModeError("EBUSY", "the file kept changing while it was read.", "Try again, or query a copy of it.");
}
