import type { GitQuery } from "../../sandbox/git-query.js";
import type { Entry } from "../change-set/entry.js";
import type { Copies } from "./copies.js";
import type { SeenFiles } from "./seen.js";
import type { Watched } from "./watched.js";

/** What the project's files held before a run's first command, or as a fork began. */
export interface Snapshot {
  /** When it was begun: by the file clock, and by the one that a journal's steps have. */
  markerMs: number;
  startedAt: number;
  /** The git that it was taken with. */
  query: GitQuery | undefined;
  /** Such as "main at 1a2b3c4d". */
  head: string | undefined;
  watched: Watched;
  seen: SeenFiles;
  /** The ignored files by inode, which is enough to move one back. */
  ignored: Map<number, [path: string, entry: Entry]>;
  copies: Copies;
}
