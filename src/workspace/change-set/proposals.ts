// From what a call asks for to the change set that does it, given what the paths hold now. Nothing here writes.

import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { digest, storedText } from "../../core/encoding.js";
import { concerning, invalid, staleError, systemError } from "../../core/errors.js";
import { refuseNonFile } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { pinned } from "../../core/pin.js";
import { inSlices } from "../../core/queues.js";
import { missingFolder } from "../refusals.js";
import type { ChangeSet, PathChange } from "./change-set.js";
import type { Entry, FileEntry, Version } from "./entry.js";
import { absent, inodeOf, inspect, masked, nothing, readAt, unread, whileOpen, withFile } from "./entry.js";
import type { FileView, Member } from "./walk.js";
import { onDisk } from "./walk.js";

interface ProposedPath {
  path: string;
  isScratch?: boolean;
  /** What an error calls it, where a call has several files. */
  name?: string;
}

/** What a script saw when it last read a file, and when that was. */
export interface LastRead {
  digest: string;
  time: number;
}

export interface WriteProposal extends ProposedPath {
  kind: "write";
  how: "replace" | "create" | "append";
  /** The bytes are UTF-8 text, to be stored in the encoding that is named or that the file's BOM gives. */
  text?: { encoding?: string };
  /** The digest of the bytes that the new ones were made from. It fails with ESTALE if the file now has others. */
  expect?: string;
  /** It fails with CONFLICT if someone else has changed the file since. */
  lastRead?: LastRead;
  /** For a new file. */
  mode?: number;
  /** Its part of the change set's bytes. Default: all. */
  slice?: [start: number, end: number];
}

/** One path's change, worked out already. `from` has the bytes of a file. */
export interface PutProposal extends ProposedPath {
  kind: "put";
  before: Entry;
  after: Entry;
  from?: string;
}

export interface RemoveProposal extends ProposedPath, Pick<PathChange, "rebuildable"> {
  kind: "remove";
  expect?: string;
}

export type Existing = "replace" | "keep" | "fail";

export type Proposal =
  | WriteProposal
  | PutProposal
  /** A folder and those above it, where they are missing. */
  | (ProposedPath & { kind: "folder"; mode?: number })
  | (ProposedPath & { kind: "mode"; mode: number })
  | RemoveProposal
  | (ProposedPath & { kind: "copy"; from: string; existing: Existing })
  /** The "member" proposals after it name what it carries. */
  | (ProposedPath & { kind: "move"; from: ProposedPath })
  | { kind: "member"; member: Member };

const ownPath = "The second argument is the new path itself, with the file's name.";
const noBytes = Buffer.alloc(0);
const ownUser = process.geteuid?.();

/** Asks the system whether the file may be written, because a rename would replace even a read-only one. */
function refuseReadOnly(path: string, { stat }: Version): void {
  if (!stat?.isFile()) return;
  if (!(stat.mode & 0o200) || stat.uid !== ownUser) accessSync(pinned(path), constants.W_OK);
}

/** What a file keeps of the one whose place it takes. */
function inherited(old: Entry): Pick<FileEntry, "owner" | "inode"> {
  return old.kind === "file" ? { owner: old.owner, inode: old.inode } : {};
}

class Planner {
  readonly changes: ChangeSet = [];
  /** The folders that are there, or that the changes so far make. */
  readonly #folders = new Set<string>();
  readonly #newFolders = new Set<string>();
  /** The bytes that each file is to get, by an identity that all its names share. */
  readonly #written = new Map<string, Buffer>();

  /** `isImmediate`: the change is made in the turn in which it is planned. */
  constructor(
    private readonly isImmediate: boolean,
    private readonly view: FileView,
  ) {}

  #inspect(path: string, maxBytes?: number): Version {
    return inspect(this.view.at(path), maxBytes);
  }

  /** Looks at a path without reading its file. Nothing is in a folder that is only planned. */
  #peek(path: string): Version {
    return this.#newFolders.has(dirname(path)) ? absent : this.#inspect(path, unread);
  }

  folder({ path, isScratch }: ProposedPath, mode = 0o777): void {
    if (this.#folders.has(path)) return;
    const { entry } = this.#peek(path);
    if (entry.kind !== "folder" && entry.kind !== "absent") throw systemError("ENOTDIR");
    if (entry.kind === "absent") {
      this.folder({ path: dirname(path), isScratch });
      this.changes.push({ path, isScratch, before: nothing, after: { kind: "folder", mode: masked(mode) } });
      this.#newFolders.add(path);
    }
    this.#folders.add(path);
  }

  /** Whether an earlier write, through a link, has already given the file these bytes. */
  #isWritten(path: string, { stat }: Version, data: Buffer): boolean {
    const identity = stat && stat.nlink > 1 ? `${stat.dev}:${stat.ino}` : path;
    const earlier = this.#written.get(identity);
    if (earlier && !earlier.equals(data))
      throw invalid("it is changed in two ways, under two of its names.", "Use one name for the file.");
    this.#written.set(identity, data);
    return earlier !== undefined;
  }

  write(write: WriteProposal, given: Buffer): void {
    const { path, how, expect } = write;
    const maxBytes = how === "append" ? unread : expect ? limits.fileBytes : limits.journalFileBytes;
    const over = (found?: Version): void => this.#writeOver(found ?? this.#inspect(path, maxBytes), write, given);
    if (this.#newFolders.size > 0 && this.#newFolders.has(dirname(path))) over(absent);
    else if (expect) whileOpen(this.view.at(path), "read", over);
    else over();
  }

  #writeOver(found: Version, write: WriteProposal, given: Buffer): void {
    const { path, isScratch, how, text, expect, mode = 0o666 } = write;
    const { entry: before, stat } = found;
    if (stat && how === "create") throw systemError("EEXIST", "Leave out overwrite: false to replace it.");
    if (stat) refuseNonFile(stat);
    if (expect && (before.kind !== "file" || before.hash !== expect)) throw staleError();
    refuseReadOnly(this.view.at(path), found);
    const start = (): Buffer => found.data ?? (stat ? withFile(this.view.at(path), (fd) => readAt(fd, 0, 4)) : noBytes);
    const data = text ? storedText(given, start(), how === "append", text.encoding) : given;
    if (stat && how === "append") {
      this.changes.push({ path, isScratch, before, after: before, isAnyContent: true, appended: data });
      return;
    }
    if (found.data?.equals(data) || this.#isWritten(path, found, data)) return;
    const after: FileEntry = {
      kind: "file",
      mode: before.kind === "file" ? before.mode : masked(mode),
      size: data.length,
      hash: data.length > limits.journalFileBytes ? undefined : digest(data),
      ...inherited(before),
    };
    const isFresh = this.isImmediate && this.changes.length === 0;
    this.changes.push({
      path,
      isScratch,
      before,
      after,
      load: () => ({ entry: after, data }),
      found: isFresh ? found : undefined,
    });
  }

  mode({ path, isScratch }: ProposedPath, mode: number): void {
    const { entry, stat } = this.#peek(path);
    if (!stat) throw systemError("ENOENT");
    if (!stat.isDirectory()) refuseNonFile(stat);
    this.changes.push({ path, isScratch, before: entry, after: { ...entry, mode } as Entry, isAnyContent: true });
  }

  remove({ path, isScratch, expect, rebuildable }: Omit<RemoveProposal, "kind">): void {
    const { entry: before, stat } = expect ? this.#inspect(path, limits.fileBytes) : this.#peek(path);
    if (expect && stat) refuseNonFile(stat);
    if (expect && (before.kind !== "file" || before.hash !== expect)) throw staleError();
    this.changes.push({ path, isScratch, rebuildable, before, after: nothing, isAnyContent: !expect });
  }

  put({ path, before, after, from }: PutProposal): void {
    const load = (): Version => {
      const source = inspect(from as string);
      const isAsPlanned = after.kind === "file" && source.entry.kind === "file" && source.entry.hash === after.hash;
      if (!isAsPlanned) throw staleError();
      return { ...source, entry: after };
    };
    this.changes.push({ path, before, after, load: after.kind === "file" ? load : undefined });
  }

  /** A copy belongs to the user, and has no set-id bits. One that `isCarried` by a move keeps its owner and mode. */
  copy(target: ProposedPath, from: string, existing: Existing, isCarried = false): void {
    const { path, isScratch } = target;
    const source = this.#inspect(from, unread);
    const there = this.#peek(path);
    const wasFolder = there.entry.kind === "folder";
    if (!source.stat) throw systemError("ENOENT");
    if (there.stat && wasFolder !== source.stat.isDirectory())
      throw systemError(wasFolder ? "EISDIR" : "ENOTDIR", ownPath);
    if (there.stat && !wasFolder && existing === "fail") throw systemError("EEXIST");
    if (wasFolder || (there.stat && existing === "keep")) return;
    if (source.entry.kind === "folder") {
      this.folder(target, (source.entry.mode & 0o777) | 0o700);
      return;
    }
    if (source.entry.kind === "other") refuseNonFile(source.stat);
    if (!isCarried) refuseReadOnly(this.view.at(path), there);
    const asCopy = (entry: Entry): Entry => {
      if (entry.kind !== "file") return entry;
      const own = { ...entry, stamp: undefined, inode: undefined };
      return isCarried ? own : { ...own, mode: entry.mode & 0o777, owner: undefined, ...inherited(there.entry) };
    };
    const load = (): Version => {
      const version = this.#inspect(from);
      if (version.entry.kind !== source.entry.kind) throw staleError();
      return { ...version, entry: asCopy(version.entry) };
    };
    this.changes.push({ path, isScratch, before: there.entry, after: asCopy(source.entry), isAnyContent: true, load });
  }

  move(to: ProposedPath, from: ProposedPath, members: Member[], crossesDevices: boolean): void {
    const source = this.#inspect(from.path, unread);
    const there = this.#peek(to.path);
    if (!source.stat) throw systemError("ENOENT");
    if (there.stat && there.stat.isDirectory() !== source.stat.isDirectory())
      throw systemError(there.stat.isDirectory() ? "EISDIR" : "ENOTDIR", ownPath);
    if (there.entry.kind === "folder" && this.view.entriesIn(to.path).length > 0)
      throw systemError("ENOTEMPTY", ownPath);
    // Renaming one link of a file onto another does nothing.
    const isSameFile = inodeOf(there.entry) === source.stat.ino && there.stat?.dev === source.stat.dev;
    if (isSameFile) {
      this.remove(from);
    } else if (crossesDevices) {
      // As a rename would, it makes no folder on the way, and gives an empty one the mode of what replaces it.
      const parent = dirname(to.path);
      const hasParent = this.#folders.has(parent) || this.#peek(parent).entry.kind === "folder";
      if (!hasParent) throw missingFolder(to.path, this.view);
      if (source.entry.kind === "folder" && there.stat) this.mode(to, source.entry.mode);
      for (const [name] of members)
        this.copy({ ...to, path: below(to.path, name) }, below(from.path, name), "replace", true);
      for (const [name] of members.toReversed()) this.remove({ ...from, path: below(from.path, name) });
    } else {
      const moved = { from: from.path, members, isScratch: from.isScratch };
      this.changes.push({ ...to, before: there.entry, after: source.entry, isAnyContent: true, moved });
    }
  }
}

export interface Planning {
  /** The bytes of the writes. */
  data: Buffer;
  /** A move has to copy and remove. */
  crossesDevices?: boolean;
  signal?: AbortSignal;
  view?: FileView;
}

/** Throws if any of it could not be done. */
export async function planChangeSet(
  proposals: Proposal[],
  { data, crossesDevices = false, signal, view = onDisk }: Planning,
): Promise<ChangeSet> {
  // A lone write is applied in the same turn in which its file was read.
  const isLoneWrite =
    proposals.at(-1)?.kind === "write" && proposals.length <= (proposals[0]?.kind === "folder" ? 2 : 1);
  const planner = new Planner(isLoneWrite, view);
  const plan = (proposal: Proposal): void => {
    if (proposal.kind === "write") planner.write(proposal, data.subarray(...(proposal.slice ?? [])));
    if (proposal.kind === "folder") planner.folder(proposal, proposal.mode);
    if (proposal.kind === "put") planner.put(proposal);
    if (proposal.kind === "mode") planner.mode(proposal, proposal.mode);
    if (proposal.kind === "remove") planner.remove(proposal);
    if (proposal.kind === "copy") planner.copy(proposal, proposal.from, proposal.existing);
    if (proposal.kind !== "move") return;
    const members = proposals.flatMap((other) => (other.kind === "member" ? [other.member] : []));
    planner.move({ path: proposal.path, isScratch: proposal.isScratch }, proposal.from, members, crossesDevices);
  };
  const planNamed = (proposal: Proposal): void =>
    concerning(proposal.kind === "member" ? undefined : proposal.name, () => plan(proposal));
  if (isLoneWrite) proposals.forEach(planNamed);
  else await inSlices(proposals, planNamed, signal);
  return planner.changes;
}
