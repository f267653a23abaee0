import { accessSync, constants, mkdirSync, readFileSync, rmdirSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { digest } from "../../core/encoding.js";
import { CodeModeError, systemError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { pinned, unpinAll } from "../../core/pin.js";
import type { Journal, Step } from "../journal/journal.js";
import { appendInPlace, type Content, replaceByLink, replaceByRename, setMode, writeInPlace } from "./disk.js";
import { absent, type Entry, type FileEntry, inodeOf, inspect, inspectQuietly, statOf, type Version } from "./entry.js";

export type Spot = Pick<Target, "real" | "zone">;

let umask: number | undefined;
/** `process.umask()` briefly sets the mask to read it, which is unsafe beside other threads. */
function masked(mode: number): number {
  umask ??=
    process.platform === "linux"
      ? Number.parseInt(/Umask:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "22", 8)
      : process.umask();
  return mode & ~umask;
}

/** A file of these bytes in place of `before`, whose mode and owner it keeps. */
export function fileVersion(data: Buffer, before: Entry, mode = 0o666): Version {
  const kept =
    before.kind === "file" ? { mode: before.mode, owner: before.owner, inode: before.inode } : { mode: masked(mode) };
  const hash = data.length > limits.journalFileBytes ? undefined : digest(data);
  return { entry: { kind: "file", ...kept, size: data.length, hash }, data };
}

/** Makes changes, each written to the journal first. */
export class Changer {
  constructor(
    readonly journal: Journal,
    /** Inside a transaction: what each path held when the transaction first changed it. */
    private readonly saved: Map<string, Entry> | undefined,
    private readonly onLost: (path: string, why: string) => void,
  ) {}

  /** Whether the journal has no more need of what the path holds. */
  knows({ real, zone }: Spot): boolean {
    return zone === "scratch" || (this.saved ?? this.journal.tracks).has(real);
  }

  /** Whether files of these sizes can be recorded. Inside a transaction, throws if not. */
  admit(sizes: number[]): boolean {
    const total = sizes.reduce((sum, size) => sum + size, 0);
    const fits = total <= this.journal.room && sizes.every((size) => size <= limits.journalFileBytes);
    if (fits || !this.saved) return fits;
    throw new CodeModeError(
      "LIMIT",
      `a transaction could not take this back: ${tooLarge}.`,
      "Make this change outside the transaction.",
    );
  }

  /** Writes steps that are about to happen. `fits` false marks them all as beyond undoing. */
  record(all: (Step & Pick<Spot, "zone">)[], fits = true): void {
    const steps = all.filter(({ zone }) => zone !== "scratch");
    if (steps.length === 0) return;
    const needed = steps.filter(({ path, zone }) => !this.knows({ real: path, zone }));
    const sizes = needed.map(({ before }) =>
      before.entry.kind === "file" ? before.entry.size : before.entry.kind === "other" ? Infinity : 0,
    );
    let why = fits && this.admit(sizes) ? "" : tooLarge;
    try {
      for (const step of needed) step.keepsBefore = true;
      this.journal.record(steps, why !== "");
    } catch (error) {
      if (this.saved) throw error;
      why = `the journal cannot be written (${(error as NodeJS.ErrnoException).code})`;
      this.journal.remember(steps);
    }
    for (const { path, before } of needed) {
      const inode = inodeOf(before.entry);
      const earlier = inode && [...(this.saved?.values() ?? [])].find((entry) => inodeOf(entry) === inode);
      this.saved?.set(path, earlier || before.entry);
    }
    if (why) for (const { path } of steps) this.onLost(path, why);
  }

  /** Runs the effect of recorded steps. If it fails, the journal learns what the paths really hold. */
  attempt(spots: Spot[], effect: () => void): void {
    try {
      effect();
    } catch (error) {
      for (const { real } of spots) this.journal.settle(real, inspectQuietly(real));
      throw error;
    }
  }

  /** Makes the path hold `after`. Unless it is to be absent, a folder there must stay a folder, and anything else not become one. */
  put(spot: Spot, before: Version, after: Version, copyOf?: string): void {
    this.record([{ path: spot.real, zone: spot.zone, before, after }]);
    this.attempt([spot], () => this.putUnrecorded(spot, before, after, copyOf));
  }

  putUnrecorded(spot: Spot, before: Version, { entry, data }: Version, copyOf = ""): void {
    const { real } = spot;
    if (entry.kind === "file") {
      this.#putFile(spot, before, entry, data ?? { copyOf });
    } else if (entry.kind === "link") {
      replaceByLink(real, this.journal.runId, entry.target);
    } else if (entry.kind === "folder") {
      if (before.entry.kind !== "folder") mkdirSync(pinned(real), entry.mode);
      if (before.entry.kind === "folder" || entry.mode !== masked(entry.mode)) setMode(real, entry.mode, true);
    } else if (before.entry.kind === "folder") {
      rmdirSync(pinned(real));
      unpinAll();
    } else {
      unlinkSync(pinned(real));
    }
  }

  #putFile({ real, zone }: Spot, before: Version, entry: FileEntry, content: Content): void {
    const old = before.entry.kind === "file" ? before.entry : undefined;
    // A file's other names share in the change only if it is meant for that very file, and not just for this path.
    const isLinked = old?.inode !== undefined && old.inode === entry.inode;
    if (!old || old.hash !== entry.hash || (old.inode !== undefined && !isLinked)) {
      if (!isLinked && replaceByRename(real, this.journal.runId, content, entry, old !== undefined)) return;
      this.journal.whileTearable(zone === "scratch" ? undefined : { path: real, before }, () =>
        writeInPlace(real, content, before.data),
      );
    }
    if (old?.mode !== entry.mode) setMode(real, entry.mode, false);
  }

  append(spot: Spot, before: Version, data: Buffer): void {
    const old = before.entry as FileEntry;
    const after = { entry: { ...old, size: old.size + data.length, hash: undefined } };
    const tear = spot.zone === "scratch" ? undefined : { path: spot.real, before, isAppend: true };
    this.record([{ path: spot.real, zone: spot.zone, before, after }]);
    this.attempt([spot], () => this.journal.whileTearable(tear, () => appendInPlace(spot.real, data)));
  }

  /** Makes a folder and those above it. Returns the first that it made. */
  makeFolders(spot: Spot, mode = 0o777): string | undefined {
    const stat = statOf(spot.real);
    if (stat?.isDirectory()) return undefined;
    if (stat) throw systemError("ENOTDIR");
    const first = this.makeFolders({ ...spot, real: dirname(spot.real) });
    this.put(spot, absent, { entry: { kind: "folder", mode: masked(mode) } });
    // A folder can inherit the set-group-id bit.
    if (spot.zone !== "scratch") this.journal.settle(spot.real, inspect(spot.real));
    return first ?? spot.real;
  }
}

const tooLarge = `the journal keeps regular files of up to ${inMiB(limits.journalFileBytes)}, and ${inMiB(limits.journalRunBytes)} a run`;

/** A rename would replace a file that the user has made read-only, where a plain write is refused. */
export function refuseReadOnly(path: string, { stat }: Version): void {
  if (stat?.isFile() && (!(stat.mode & 0o200) || stat.uid !== process.geteuid?.()))
    accessSync(pinned(path), constants.W_OK);
}
