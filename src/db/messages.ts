// What the host and a reader, the process that holds a driver, say to each other.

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
  /** Absent where the sandbox itself ends with the host. */
  hostPid?: number;
}

export type Question = { kind: "tables" } | { kind: "query"; sql: string; maxRows: number };

export interface Request {
  source: ServerSource | FileSource;
  question: Question;
  /** The query's parameters, packed. */
  params?: Uint8Array;
}

export interface ReaderMethods {
  /** Gives the `Rows`, packed. */
  ask(args: Request): { rows: Uint8Array };
}

/** For "tables", each row is a table's name, and one column's name and type. */
export interface Rows {
  columns: string[];
  values: unknown[][];
  truncated: boolean;
  notes: string[];
}
