// Taking back never writes under a database that a process may have open. Its old bytes go in a copy beside it.

import { existsSync, readFileSync, readlinkSync, type Stats, statSync } from "node:fs";
import { basename, format, parse } from "node:path";
import { lstatOrNothing, namesOf } from "../../core/files.js";
import { databaseOf, isDatabase, logsOf } from "../files/databases.js";
import type { Journal } from "../journal/journal.js";
import type { NetChanges } from "../journal/net-changes.js";
import type { Entry } from "./entry.js";
import { readAt, withFile } from "./entry.js";

export interface SparedDatabase {
  /** Its own file, and its logs. */
  paths: string[];
  /** The files of the copy. There are none if its old bytes are not all kept. */
  copy: Map<string, Entry>;
}

/** SQLite's pages are a multiple of this. */
const smallestPage = 512;

/** Processes end, and close their files, while they are being looked at. */
function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** The locks tell of other users' processes too, such as a container's, whose descriptors are closed to us. */
function isOpenOnLinux(path: string, { dev, ino }: Stats): boolean {
  if (unlessGone(() => readFileSync("/proc/locks", "latin1"))?.includes(`:${ino} `)) return true;
  const leadsToIt = (descriptor: string): boolean => {
    // A stat could hang on some other file's network mount, so the name is checked first.
    if (basename(readlinkSync(descriptor)) !== basename(path)) return false;
    const stat = statSync(descriptor);
    return stat.dev === dev && stat.ino === ino;
  };
  for (const pid of namesOf("/proc").filter((name) => /^\d+$/.test(name))) {
    const descriptors = unlessGone(() => namesOf(`/proc/${pid}/fd`)) ?? [];
    if (descriptors.some((fd) => unlessGone(() => leadsToIt(`/proc/${pid}/fd/${fd}`)))) return true;
  }
  return false;
}

/** `wasThere` says that it is older than what is being taken back. */
function mayBeOpen(database: string, wasThere: boolean): boolean {
  if ([...logsOf(database), `${database}-shm`].some(lstatOrNothing)) return true;
  const stat = lstatOrNothing(database);
  if (!stat?.isFile()) return false;
  return existsSync("/proc/self/fd") ? isOpenOnLinux(database, stat) : wasThere;
}

function isDatabaseOnDisk(path: string): boolean {
  if (isDatabase(path)) return true;
  const stat = lstatOrNothing(path);
  if (!stat?.isFile() || stat.size === 0 || stat.size % smallestPage !== 0) return false;
  return isDatabase(
    path,
    unlessGone(() => withFile(path, (fd) => readAt(fd, 0, smallestPage))),
  );
}

/** It keeps the ending, so that most ignore rules and read rules still fit it. */
function copyOf(database: string, netChanges: NetChanges, journal: Journal): Map<string, Entry> {
  const { dir, name, ext } = parse(database);
  const copyPath = format({ dir, name: `${name}.before-${journal.runId}`, ext });
  const copy = new Map<string, Entry>();
  for (const path of [database, ...logsOf(database)]) {
    const before = netChanges.get(path)?.before;
    if (before?.kind !== "file") continue;
    if (!journal.has(before)) return new Map();
    copy.set(copyPath + path.slice(database.length), { ...before, inode: undefined });
  }
  return copy.has(copyPath) ? copy : new Map();
}

/** The databases that must stay as they are. One goes back whole or not at all, so it stays if any file of it is `left`. */
export function databasesToSpare(
  restored: string[],
  left: string[],
  netChanges: NetChanges,
  journal: Journal,
): SparedDatabase[] {
  const partlyLeft = new Set(left.map(databaseOf));
  const spared: SparedDatabase[] = [];
  for (const database of new Set([...restored.map(databaseOf), ...partlyLeft])) {
    if (!isDatabaseOnDisk(database)) continue;
    const wasThere = netChanges.get(database)?.before.kind !== "absent";
    if (!partlyLeft.has(database) && !mayBeOpen(database, wasThere)) continue;
    spared.push({ paths: [database, ...logsOf(database)], copy: copyOf(database, netChanges, journal) });
  }
  return spared;
}
