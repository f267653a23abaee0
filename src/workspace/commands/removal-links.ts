// A link to each file that a command is about to remove or replace keeps its extended attributes and its other names.

import { rmSync } from "node:fs";
import { basename } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { ancestorsOf } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import type { CommandLine } from "../../policy/shell-names.js";
import { invocationsOf } from "../../policy/shell-names.js";
import { hasSameBytes, inspectQuietly, unread } from "../change-set/entry.js";
import { hasBytes } from "../files/differences.js";
import type { SeenFiles } from "../files/seen.js";
import type { Journal } from "../journal/journal.js";
import { linkRemoved, removedFile } from "../journal/removed-files.js";
import { destructionsBy } from "./destructions.js";

const removers = new Set(["rm", "rimraf", "unlink", "mv", "sed"]);

/** Any other program might mind the link, as gzip does, or move the file away with it. */
function onlyRemoves(line: CommandLine): boolean {
  const programs = invocationsOf(line).map(({ words }) => basename(words[0] ?? ""));
  const acting = programs.filter((program) => program !== "cd");
  return acting.every((program) => removers.has(program)) && (acting.length === 1 || !acting.includes("mv"));
}

/** Returns what to call once the command has ended, which drops the links of the files that it left. */
export async function linkBeforeCommand(line: CommandLine, seen: SeenFiles, journal: Journal): Promise<() => void> {
  const removals = destructionsBy(line, journal.project.worktree).filter(({ isInPlace }) => !isInPlace);
  const namesByLink = new Map<string, number>();
  if (removals.length > 0 && onlyRemoves(line)) {
    await inSlices(seen, ([path, file]) => {
      const { entry } = file;
      if (entry.kind !== "file" || !hasBytes(file) || namesByLink.size >= limits.openLargeFiles) return;
      if (!removals.some(({ base, matches }) => path.startsWith(base) && ancestorsOf(path).some(matches))) return;
      // A link gives the file a new change time, by which someone else's edit would pass for the command's.
      const now = inspectQuietly(path, entry.hash ? undefined : unread);
      if (now.stat?.ino !== file.ino || !hasSameBytes(now.entry, entry) || (now.stat.mode & 0o7777) !== entry.mode)
        return;
      linkRemoved(journal, path, entry);
      namesByLink.set(removedFile(journal, path, entry), now.stat.nlink);
    });
  }
  return () => {
    for (const [link, names] of namesByLink) {
      if ((lstatOrNothing(link)?.nlink ?? 0) > names) attempt("dropping a link", () => rmSync(link));
    }
  };
}
