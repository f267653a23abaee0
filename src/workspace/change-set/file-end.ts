// A file that is too large to copy for an append is taken back by its end alone.

import { digest } from "../../core/encoding.js";
import type { Journal } from "../journal/journal.js";
import type { ChangedEnd, NetChange } from "../journal/net-changes.js";
import type { Entry, FileEntry } from "./entry.js";
import { readAt, withFile } from "./entry.js";

/** The file is cut to the length `at`, and then gets `data`. */
export interface EndRestoration {
  at: number;
  data: Buffer;
}

export const readPart = (path: string, at: number, length: number): Buffer =>
  withFile(path, (fd) => readAt(fd, at, length));

/** The file's time is not asked, since taking back a later append has changed it. */
function endsAsLeft(path: string, now: Entry, after: Entry, { added }: ChangedEnd): boolean {
  if (now.kind !== "file" || after.kind !== "file") return false;
  if (now.fileId !== after.fileId || now.size !== after.size || now.mode !== after.mode) return false;
  return added.every(({ at, length, hash }) => digest(readPart(path, at, length)) === hash);
}

/** Undefined if the file no longer ends as the steps left it, or the journal lacks what they cut off. */
export function endRestoration(path: string, net: NetChange, now: Entry, journal: Journal): EndRestoration | undefined {
  const { end } = net;
  if (!end || !endsAsLeft(path, now, net.after, end)) return undefined;
  const parts: Buffer[] = [];
  for (const { hash, length } of end.removed) {
    const entry: FileEntry = { kind: "file", mode: 0, size: length, hash };
    const { data } = journal.load(entry);
    if (!data) return undefined;
    parts.push(data.subarray(0, length));
  }
  return { at: end.at, data: Buffer.concat(parts) };
}
