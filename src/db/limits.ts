const MiB = 1024 * 1024;

/** docs/TOOLS.md lists them. */
export const dbLimits = {
  defaultRows: 10_000,
  resultBytes: 32 * MiB,
  paramBytes: 8 * MiB,
  readerBytes: 1024 * MiB,
  /** For each session. */
  queriesAtOnce: 4,
  connectMs: 10_000,
  /** How long SQLite waits for a writer's lock. */
  lockMs: 5_000,
  serverReaderIdleMs: 30_000,
  /**
   * SQLite's driver closes a file only when its statements are garbage-collected. So a file's reader ends soon after
   * its last query, or it would keep an application from removing the write-ahead log.
   */
  fileReaderIdleMs: 100,
  queriesOfOneReader: 200,
} as const;
