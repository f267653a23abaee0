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
  readerIdleMs: 30_000,
} as const;
