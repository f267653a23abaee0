const MiB = 1024 * 1024;

/** docs/JOBS.md lists them. */
export const jobLimits = {
  slugBytes: 100,
  lockWaitMs: 10_000,
  manifestBytes: MiB,
  lockfileBytes: 64 * MiB,
  installLogBytes: MiB,
  installOutputBytes: 64 * MiB,
  /** An install's working folder that is this old was left by a host that died. */
  stagingAgeMs: 24 * 60 * 60 * 1000,
  runningServices: 32,
  /** A service's log that reaches the first size is cut to its last part, of the second. */
  serviceLogBytes: 4 * MiB,
  serviceLogKeptBytes: MiB,
  logTailBytes: 4_000,
  /** Between TERM and KILL. */
  stopGraceMs: 3_000,
} as const;
