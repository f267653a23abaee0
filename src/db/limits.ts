const MiB = 1024 * 1024;

/** docs/DATABASES.md lists them. */
export const dbLimits = {
  defaultRows: 10_000,
  resultBytes: 32 * MiB,
  paramBytes: 8 * MiB,
  readerBytes: 1024 * MiB,
  /** Of one session. */
  queriesAtOnce: 4,
  connectMs: 10_000,
  /** How long SQLite waits for a writer's lock. */
  lockMs: 5_000,
  serverReaderIdleMs: 30_000,
  /**
   * SQLite's driver lets go of a file only when its statements are collected. So a file's reader lasts through a burst
   * of queries and no longer, or it would keep an application from tidying its log away.
   */
  fileReaderIdleMs: 100,
  queriesOfOneReader: 200,
} as const;
