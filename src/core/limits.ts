const MiB = 1024 * 1024;
const day = 24 * 60 * 60 * 1000;

/** What an option is when nobody sets it. */
export const defaults = {
  timeout: 60_000,
  maxTimeout: 1_800_000,
  maxMemoryDeltaMb: 768,
  maxMemoryCeilingMb: 4_096,
  maxHeapMb: 512,
  maxConsoleBytes: 500_000,
  maxOutputLines: 150,
  maxOutputChars: 40_000,
  sessionID: "default",
  globResults: 1_000,
  grepLineLength: 2_000,
  commandBuffer: 32 * MiB,
  gitLogCount: 10,
  maxAgents: 50,
} as const;

/** What no option changes. docs/SDK.md lists them. */
export const limits = {
  codeBytes: 4 * MiB,
  stateBytes: 64 * MiB,
  resultBytes: 32 * MiB,
  fileBytes: 256 * MiB,
  commandBuffer: 120 * MiB,
  /** The JSON part of one message from a runner. */
  messageBytes: 8 * MiB,
  /** Calls that a runner may have unanswered. The SDK holds back the rest. */
  openCalls: 1_024,
  /** Under OpenCode's own cut at 51,200 bytes and 2,000 lines. */
  outputBytes: 50_000,
  outputLines: 1_990,
  stackLines: 8,
  notes: 12,
  countedNotes: 10_000,
  noteChars: 400,
  listEntries: 10_000,
  recordedCommands: 10_000,
  toolInputBytes: 32 * MiB,
  toolConnectMs: 30_000,
  agentsAtOnce: 4,
  images: 8,
  imageBytes: 5 * MiB,
  /** In pixels. */
  imageSide: 8_000,
  idleSessions: 100,
  /** At work, and with those that wait for their session's next run. */
  busyRunners: 16,
  runners: 32,
  /** How long a runner waits for another run: the last one used, and any other. */
  runnerIdleMs: 300_000,
  extraRunnerIdleMs: 1_000,
  memorySampleMs: 25,
  /** How long a command has between SIGTERM and SIGKILL. */
  stopGraceMs: 1_000,
  /** A runner that has kept this much more than it started with is replaced. */
  runnerGrowthBytes: 128 * MiB,
  scratchAgeMs: 7 * day,
  journalFileBytes: 64 * MiB,
  journalRunBytes: 512 * MiB,
  /** Past this size a journal keeps the new bytes only of files of up to `journalMergeBytes`. */
  journalDiffBytes: 64 * MiB,
  journalMergeBytes: MiB,
  journalTotalBytes: 1024 * MiB,
  journalRuns: 200,
  /** The whole files that are kept beside the journals, of one run and of one project. */
  setAsideRunBytes: 4096 * MiB,
  setAsideTotalBytes: 8192 * MiB,
  /** Files without a copy that are held open while a run's commands go on. */
  openLargeFiles: 2_000,
  journalAgeMs: 30 * day,
  snapshotFiles: 200_000,
  snapshotBytes: 1024 * MiB,
  /** Of those bytes, the copies of ignored files, and of one ignored log. */
  ignoredCopyBytes: 256 * MiB,
  logCopyBytes: 4 * MiB,
  /** The entries that are watched in one ignored folder, in one folder at the top of a project outside git, and in all. */
  ignoredFolderEntries: 5_000,
  plainFolderEntries: 20_000,
  unlistedEntries: 50_000,
  /** A move of more than this is recorded by its names alone. */
  copiedMoveFiles: 200,
  copiedMoveBytes: 8 * MiB,
  /** What a run may hold back for one prompt. The bytes are those of the old files and the new together. */
  pendingPaths: 5_000,
  pendingBytes: 128 * MiB,
  writerIdleMs: 300_000,
  /** The diff of one prompt for several changes. */
  promptDiffChars: 150_000,
  /** Of one session, and of those the bodies that run at once. */
  forks: 32,
  forkBodies: 8,
  /** Where a fork has to be a whole copy. */
  forkCopyEntries: 300_000,
  forkCopyBytes: 4096 * MiB,
} as const;

export const inMiB = (bytes: number): string => `${Math.round(bytes / MiB)} MiB`;
