import type { GitQuery } from "../../sandbox/git-query.js";
import type { Copies } from "./copies.js";
import type { SeenFiles, Stamps } from "./seen.js";
import type { Watched } from "./watched.js";

/** What the project's files held before a run's first command, or as a fork began. */
export interface Snapshot {
  /** When it was begun: by the file clock, and by the one that a journal's steps have. */
  markerMs: number;
  startedAt: number;
  /** The git that it was taken with. */
  query: GitQuery | undefined;
  watched: Watched;
  seen: SeenFiles;
  /** The stamps of the watched folders and of git's indexes. While they stay the same, so does the list of files. */
  listStamps: Stamps;
  /** For each folder that is not watched, the stamps that tell of a change in it. */
  unwatchedStamps: Map<string, Stamps>;
  copies: Copies;
}
