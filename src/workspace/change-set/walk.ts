import type { Stats } from "node:fs";
import { readdirSync } from "node:fs";
import { sep } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { lstatOrNothing, namesOf } from "../../core/files.js";
import { below } from "../../core/paths.js";
import { pinnedFolder } from "../../core/pin.js";
import { spelled } from "../../core/spelling.js";
import { statOf } from "./entry.js";

export type EntryKind = "file" | "folder" | "link" | "other";
/** A path that a walk has found, named from the walk's root. The root's own name is "". */
export type Member = [name: string, kind: EntryKind];

type Kinded = Pick<Stats, "isFile" | "isDirectory" | "isSymbolicLink">;

export function kindOf(entry: Kinded): EntryKind {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : "other";
}

/** How a run sees the files, which is not as the disk has them while its changes are pending. */
export interface FileView {
  /** The path on the disk that has what the run sees at the real `path`. */
  at(path: string): string;
  /** The path with each name as the run would find it listed. */
  spelled(path: string): string;
  entriesIn(folder: string): Member[];
  /** The paths that are not as the disk has them. */
  changedPaths(): string[];
}

export const onDisk: FileView = {
  at: (path) => path,
  spelled,
  changedPaths: () => [],
  entriesIn(folder) {
    const entries = readdirSync(pinnedFolder(folder), { withFileTypes: true });
    return withExactNames(
      folder,
      entries.map((child) => [child.name, kindOf(child)]),
    );
  },
};

/** Node gives \ufffd for the bytes of a name that are not UTF-8, so a folder with such a name in it is read again. */
export function withExactNames(folder: string, entries: Member[]): Member[] {
  if (!entries.some(([name]) => name.includes("\ufffd"))) return entries;
  return namesOf(pinnedFolder(folder)).flatMap((name): Member[] => {
    const stat = statOf(below(folder, name));
    return stat ? [[name, kindOf(stat)]] : [];
  });
}

/** Whether the name is not UTF-8. No script can spell such a name, and no rule. */
export const isMisread = (path: string): boolean =>
  !path.isWellFormed() || (path.includes("\ufffd") && !lstatOrNothing(path));

/** `root` and all below it, parents first, following no link. `skips` is given the path of each one below. */
export function* walk(
  root: string,
  skips?: (path: string, kind: EntryKind) => boolean,
  view = onDisk,
): Generator<Member> {
  const stat = statOf(view.at(root));
  if (!stat) return;
  yield ["", kindOf(stat)];
  const folders = stat.isDirectory() ? [""] : [];
  for (const folder of folders) {
    for (const [child, kind] of view.entriesIn(below(root, folder))) {
      const name = folder ? folder + sep + child : child;
      if (skips?.(below(root, name), kind)) continue;
      if (kind === "folder") folders.push(name);
      yield [name, kind];
    }
  }
}

export function refuseMisread(root: string, member: Member, view = onDisk): Member {
  if (!isMisread(view.at(below(root, member[0])))) return member;
  const message = `it holds ${JSON.stringify(member[0].toWellFormed())}, whose name is not UTF-8, so this call changed nothing.`;
  throw new CodeModeError("EILSEQ", message, "Use a command, such as cp -a, mv or rm -r.");
}
