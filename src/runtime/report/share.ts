// Shares a result's room among its pieces, so that a noisy command pushes out neither a file nor another command.
import { head } from "../../core/text.js";
import { dropFrames } from "../../sdk/shell/frames.js";
import { merged, type Piece, textOf } from "../pieces.js";
import { hasFailureLines } from "./failure-lines.js";
import { isReadable, shorten } from "./shorten.js";
import { type Budget, countLines, fits, less } from "./truncate.js";

export interface Rooms {
  /** For all that is not a reading. */
  usual: Budget;
  /** For that and the readings together. */
  total: Budget;
}

export interface Cutting {
  marker(omitted: string): string;
  /** The file that starts with the text of all the pieces. */
  file: string | undefined;
}

const budgetOf = (value: (key: keyof Budget) => number): Budget => ({
  lines: value("lines"),
  chars: value("chars"),
  bytes: value("bytes"),
});
/** With its line break. */
const sizeOf = (text: string): Budget => ({
  lines: countLines(text) || 1,
  chars: text.length + 1,
  bytes: Buffer.byteLength(text) + 1,
});
const sum = (sizes: Budget[]): Budget => budgetOf((key) => sizes.reduce((all, size) => all + size[key], 0));
const minus = (room: Budget, size: Budget): Budget => budgetOf((key) => room[key] - size[key]);
const isWithin = (size: Budget, room: Budget): boolean =>
  size.lines <= room.lines && size.chars <= room.chars && size.bytes <= room.bytes;

/** The most that each may have, if those that need less leave the rest to the others. */
function fairShare(needs: Budget[], room: Budget): Budget {
  return budgetOf((key) => {
    const ascending = needs.map((need) => need[key]).sort((a, b) => a - b);
    let left = room[key];
    for (const [index, need] of ascending.entries()) {
      const share = Math.floor(left / (ascending.length - index));
      if (need > share) return share;
      left -= need;
    }
    return room[key];
  });
}

function split({ text, labels = 0 }: Piece): { label: string; body: string } {
  const label = text.split("\n", labels).join("\n");
  return { label, body: labels > 0 ? text.slice(label.length + 1) : text };
}

const below = (label: string, text: string): string => (label ? `${label}\n${text}` : text);

/** Only a command redraws its lines, and a reading is known not to be a command's. */
export const withoutFrames = (piece: Piece): Piece =>
  piece.reading || !isReadable(piece.text) ? piece : { ...piece, text: dropFrames(piece.text) };

/** A piece with less than this would be little but its marker. */
const leastShare: Budget = { lines: 8, chars: 600, bytes: 600 };

/** Cuts the pieces that are not readings, in place. False if they are too many to have a share each. */
function cutOthers(others: Piece[], room: Budget, { marker }: Cutting): boolean {
  const needs = new Map(others.map((piece) => [piece, sizeOf(piece.text)]));
  const first = fairShare([...needs.values()], room);
  if (!isWithin(leastShare, first) && !isWithin(sum([...needs.values()]), room)) return false;
  // Failures come last, and so get what the others leave when they lose their noise.
  const failing = new Set(others.filter(({ text }) => isReadable(text) && hasFailureLines(text)));
  let left = room;
  for (const piece of [...others.filter((each) => !failing.has(each)), ...failing]) {
    const share = fairShare([...needs.values()], left);
    const { label, body } = split(piece);
    if (!isWithin(sizeOf(piece.text), share))
      piece.text = below(label, shorten(body, less(minus(share, { lines: 0, chars: 1, bytes: 1 }), label), marker));
    needs.delete(piece);
    left = minus(left, sizeOf(piece.text));
  }
  return true;
}

/** The start of a text, in whole lines unless the next one could never be shown whole. */
function startOf(text: string, room: Budget): string {
  if (room.lines < 1 || room.chars < 1 || room.bytes < 1) return "";
  let part = head(text, Math.min(room.chars, room.bytes));
  while (Buffer.byteLength(part) > room.bytes)
    part = head(part, Math.floor((part.length * room.bytes) / Buffer.byteLength(part)));
  const lines = part.split("\n");
  if (lines.length === 1) return part;
  return lines.slice(0, Math.min(room.lines, lines.length - 1)).join("\n");
}

/** A reading at any size, with the call that gives what it lacks. `keptLine` is where the piece starts in the kept file. */
function cutterOf(piece: Piece, keptLine: number, kept: string | undefined): (room: Budget) => string {
  const { file, briefs = [], advice } = piece.reading ?? {};
  const { label, body: given } = split(piece);
  const body = given.replace(/\n$/, "");
  const lines = countLines(body);
  const inKept = kept ? { path: kept, line: keptLine + (piece.labels ?? 0), isToEnd: false, options: "" } : undefined;
  const call = (place: typeof file, skipped: number): string | undefined => {
    if (!place) return undefined;
    const end = place.isToEnd ? "" : `, endLine: ${place.line + lines - 1}`;
    return `read(${JSON.stringify(place.path)}, { startLine: ${place.line + skipped}${end}${place.options} })`;
  };
  const marker = (what: string, how: string | undefined): string =>
    `... [truncated: ${[what, how, advice].filter(Boolean).join("; ")}] ...`;
  const afterLines = (shown: number): string => {
    const rest = call(file ?? inKept, shown);
    return marker(`${lines - shown} of ${lines} lines omitted`, rest && `the rest is ${rest}`);
  };
  // Only the kept file has the very characters that were shown, with their masks.
  const afterChars = (shown: number): string => {
    const rest = call(inKept, 0);
    return marker(`${body.length - shown} characters omitted`, rest && `the rest is (await ${rest}).slice(${shown})`);
  };
  const all = call(inKept, 0);
  const afterBrief = marker("some detail omitted", all && `all is ${all}`);

  return (room) => {
    const free = less(minus(room, { lines: 0, chars: 1, bytes: 1 }), label);
    const brief = briefs.find((each) => fits(each, less(free, afterBrief)));
    if (brief) return below(label, `${brief}\n${afterBrief}`);
    // The numbers in a marker are never longer than they are in these.
    const longest = [afterLines(lines), afterChars(body.length), afterBrief].sort((a, b) => b.length - a.length)[0];
    const source = briefs.at(-1) ?? body;
    const start = startOf(source, less(free, `${longest}${body.length}`));
    const isWholeLines = source[start.length] === "\n";
    if (!start || (!isWholeLines && start.length < leastShare.chars)) return below(label, afterLines(0));
    if (briefs.length > 0) return below(label, `${start}\n${afterBrief}`);
    return below(label, `${start}\n${isWholeLines ? afterLines(countLines(start)) : afterChars(start.length)}`);
  };
}

/** Cuts the readings, in place: as many as can be stay whole, and the rest share what is left. */
function cutReadings(cutters: Map<Piece, (room: Budget) => string>, room: Budget): void {
  const nothing = budgetOf(() => 0);
  const entries = Array.from(cutters, ([piece, cut]) => ({
    piece,
    cut,
    whole: sizeOf(piece.text),
    least: sizeOf(cut(nothing)),
  }));
  let spare = minus(room, sum(entries.map(({ least }) => least)));
  const tooLarge: typeof entries = [];
  for (const entry of entries.sort((a, b) => a.whole.bytes - b.whole.bytes)) {
    const extra = minus(entry.whole, entry.least);
    if (isWithin(entry.whole, entry.least) || isWithin(extra, spare)) spare = minus(spare, extra);
    else tooLarge.push(entry);
  }
  for (const [index, { piece, cut, least }] of tooLarge.entries()) {
    piece.text = cut(budgetOf((key) => least[key] + Math.floor(spare[key] / (tooLarge.length - index))));
    spare = minus(spare, minus(sizeOf(piece.text), least));
  }
}

/** The pieces within the rooms, or undefined if there are too many for that. */
export function shareRoom(given: Piece[], { usual, total }: Rooms, cutting: Cutting): string | undefined {
  const readings = sum(given.filter(({ reading }) => reading).map(({ text }) => sizeOf(text)));
  // However much was read, a quarter of the room is there for the rest.
  const room = budgetOf((key) =>
    Math.min(usual[key], Math.max(total[key] - readings[key], Math.floor(total[key] / 4))),
  );
  for (const grouped of [given, merged(given, ({ reading }) => !reading)]) {
    const pieces = grouped.map((piece) => ({ ...withoutFrames(piece) }));
    const others = pieces.filter(({ reading }) => !reading);
    // The headings that a script puts between many files are not what the usual limit is for.
    const headings = pieces.filter(
      ({ text, reading }, index) =>
        !reading && pieces[index + 1]?.reading && text.length < 200 && countLines(text) <= 3,
    );
    const headingSize = sum(headings.map(({ text }) => sizeOf(text)));
    const longer = others.filter((piece) => !headings.includes(piece));
    const ownRoom = budgetOf((key) => Math.min(room[key], total[key] - headingSize[key]));
    if (!cutOthers(longer, ownRoom, cutting)) continue;

    const cutters = new Map<Piece, (room: Budget) => string>();
    let line = 1;
    for (const [index, piece] of pieces.entries()) {
      if (piece.reading) cutters.set(piece, cutterOf(piece, line, cutting.file));
      line += countLines(grouped[index]?.text ?? "") || 1;
    }
    cutReadings(cutters, minus(total, sum(others.map(({ text }) => sizeOf(text)))));
    const text = textOf(pieces);
    if (fits(text, total)) return text;
  }
  return undefined;
}
