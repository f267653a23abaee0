// What the host and a reader, the process that holds a driver, say to each other.
import type { Failure } from "../core/errors.js";

export interface ServerSource {
  engine: "postgres" | "mysql";
  url: string;
}

export interface FileSource {
  engine: "sqlite";
  /** As the reader sees it, with no link in it. */
  path: string;
  /** The driver's entry, which a sandbox has no way to look up. */
  driver: string;
  isConfined: boolean;
  hostPid: number;
}

export type Question = { kind: "tables" } | { kind: "query"; sql: string; maxRows: number };

/** The frame's body is the packed parameters. */
export interface Request {
  source: ServerSource | FileSource;
  question: Question;
}

/** Without a failure, the frame's body is the packed `Rows`. */
export interface Reply {
  failure?: Failure;
}

/** For "tables", each row is a table's name, and one column's name and type. */
export interface Rows {
  columns: string[];
  values: unknown[][];
  truncated: boolean;
  notes: string[];
}
