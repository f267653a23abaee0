// What a run's result needs of its files' bytes: the changed lines that the model has not seen, and the texts to parse.
import { blocksBetween, splitLines } from "../../core/lines.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { textOf } from "../change-set/diff.js";
import type { Entry, Version } from "../change-set/entry.js";
import { hashOf, hasSameBytes, sizeOfEntry } from "../change-set/entry.js";
import { versionLeft } from "./history.js";
import { Journal } from "./journal.js";
import type { NetChange, Step } from "./net-changes.js";

export interface WantedFile {
  path: string;
  movedFrom?: string;
  /** Whether its changed lines are wanted. */
  hasHunks: boolean;
  /** The digest of the bytes that the first computed change started from. "" if that is not known. */
  computedFrom?: string;
  /** When its texts are wanted, for a check of their syntax. */
  parse?: "always" | "if unbalanced";
}

export interface Hunk {
  path: string;
  /** Where it starts in the final text, from 1. */
  line: number;
  removed: string[];
  added: string[];
}

export interface ChangedText {
  path: string;
  before: string;
  after: string;
  isUnbalanced: boolean;
}

export interface FinalChanges {
  hunks: Hunk[];
  /** The files with changed lines that `hunks` lacks. */
  cut: string[];
  /** The files in which only the lines' ends differ. */
  endsOnly: string[];
  texts: ChangedText[];
}

const most = { fileBytes: 2 ** 21, readBytes: 2 ** 26, hunkChars: 2 ** 20, textChars: 2 ** 21, balancedTexts: 20 };
/** What a hunk costs besides its lines, so that their number is bounded too. */
const hunkOverhead = 50;

/** The last state that the script's literal changes led to, before a command or a computed change took over. */
function lastKnown(net: NetChange, steps: Step[], computedFrom: string | undefined): Entry {
  let known = net.before;
  for (const { before, after, by, interposed, restarts } of steps) {
    const isComputed = computedFrom !== undefined && hashOf(before) === computedFrom;
    if (by || interposed || restarts || isComputed) return known;
    known = after;
  }
  // Changes that waited for approval are one step, in which the computed one cannot be told apart.
  return computedFrom === undefined ? known : net.before;
}

/** How many brackets of each kind are left open, and whether a quote is. Strings and comments count too. */
function balanceOf(text: string): string {
  const times = (sign: string): number => text.split(sign).length;
  return [times("(") - times(")"), times("[") - times("]"), times("{") - times("}"), times('"') % 2].join();
}

function hunksBetween(path: string, before: string, after: string): Hunk[] {
  const old = splitLines(before).lines;
  const fresh = splitLines(after).lines;
  return blocksBetween(old, fresh).map(({ start, end, newStart, newEnd }) => ({
    path,
    line: newStart + 1,
    removed: old.slice(start, end),
    added: fresh.slice(newStart, newEnd),
  }));
}

export async function finalChanges(project: Project, runId: string, files: WantedFile[]): Promise<FinalChanges> {
  const steps = new Map(files.map(({ path }): [string, Step[]] => [path, []]));
  const journal = Journal.open(project, runId, {
    onStep: (step) => void ("settles" in step || steps.get(step.path)?.push(step)),
  });
  const found: FinalChanges = { hunks: [], cut: [], endsOnly: [], texts: [] };
  const room = { ...most };
  const textIn = (version: Version): string | undefined =>
    version.entry.kind === "file" ? textOf(version) : undefined;

  function addHunks(path: string, before: string, after: string): void {
    const hunks = room.hunkChars > 0 ? hunksBetween(path, before, after) : undefined;
    if (hunks?.length === 0) found.endsOnly.push(path);
    for (const hunk of hunks ?? []) {
      room.hunkChars -= hunk.removed.join().length + hunk.added.join().length + hunkOverhead;
      if (room.hunkChars > 0) found.hunks.push(hunk);
    }
    if (room.hunkChars <= 0) found.cut.push(path);
  }

  function addText({ path, parse }: WantedFile, before: string, after: string): void {
    const isUnbalanced = balanceOf(before) !== balanceOf(after);
    const isWanted = isUnbalanced || (parse === "always" && room.balancedTexts > 0);
    if (!isWanted || before.length + after.length > room.textChars) return;
    if (!isUnbalanced) room.balancedTexts--;
    room.textChars -= before.length + after.length;
    found.texts.push({ path, before, after, isUnbalanced });
  }

  function add(file: WantedFile): void {
    const { path, movedFrom, computedFrom } = file;
    const net = journal.netChanges.get(path);
    const first = journal.netChanges.get(movedFrom ?? path)?.before;
    if (!net || !first) return;
    const known = movedFrom ? first : lastKnown(net, steps.get(path) ?? [], computedFrom);
    const isUnseen = movedFrom ? computedFrom !== undefined || net.by === "command" : known.kind === "file";
    const hasHunks = file.hasHunks && isUnseen && !hasSameBytes(known, net.after);
    const isParsed = file.parse !== undefined && first.kind === "file";
    if (!hasHunks && !isParsed) return;
    const size = Math.max(sizeOfEntry(known), sizeOfEntry(net.after));
    if (size > Math.min(most.fileBytes, room.readBytes)) {
      if (hasHunks) found.cut.push(path);
      return;
    }
    room.readBytes -= size;
    const after = textIn(versionLeft(journal, path, net));
    if (after === undefined) return;
    const before = textIn(journal.load(first));
    if (isParsed && before !== undefined && before !== after) addText(file, before, after);
    if (!hasHunks) return;
    // The journal may lack a version from the middle of the run.
    const base = known === first ? before : (textIn(journal.load(known)) ?? before);
    if (base !== undefined && base !== after) addHunks(path, base, after);
  }

  try {
    await inSlices(files, add);
  } finally {
    journal.close();
  }
  return found;
}
