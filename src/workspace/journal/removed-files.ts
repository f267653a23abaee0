// The journal has a removed file's bytes. A link keeps the file itself, with its extended attributes and its other names.

import { linkSync } from "node:fs";
import { dirname, join } from "node:path";
import { makePrivateFolder } from "../../core/files.js";
import { pinned } from "../../core/pin.js";
import { shortHash } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import type { FileEntry } from "../change-set/entry.js";
import type { Journal } from "./journal.js";

export const removedEnding = ".removed";

export const removedFolder = ({ file, runId }: Journal): string => join(dirname(file), runId + removedEnding);

export const removedFile = (journal: Journal, path: string, { fileId }: FileEntry): string =>
  join(removedFolder(journal), `${fileId}-${shortHash(path)}`);

/** Where no link can be made, as between two file systems, the file comes back from its bytes. */
export function linkBeforeRemoval(journal: Journal, path: string, entry: FileEntry): void {
  const first = journal.netChanges.get(path)?.before;
  const wasThereAtFirst = first?.kind === "file" && first.fileId === entry.fileId;
  if (wasThereAtFirst && journal.hasInFrames(first)) linkRemoved(journal, path, entry);
}

export function linkRemoved(journal: Journal, path: string, entry: FileEntry): void {
  attempt(`linking ${path}`, () => {
    makePrivateFolder(removedFolder(journal));
    linkSync(pinned(path), removedFile(journal, path, entry));
  });
}
