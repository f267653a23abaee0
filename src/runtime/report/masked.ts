// The parts of a report that are more than one text, with their secrets masked.

import type { CommandRecord, WatchedCommand } from "../../sandbox/commands.js";
import type { Masks } from "../masks/masks.js";
import { maskHint } from "../masks/refuse.js";
import type { RunSettings } from "../options.js";
import { isPlain, labelled, type Piece, textOf } from "../pieces.js";
import type { Described } from "./failure.js";
import { countLines, plainText } from "./truncate.js";

type Diff = { path: string; diff: string };

export async function maskedDiffs(diffs: Diff[], masks: Masks): Promise<Diff[]> {
  const masked = await masks.apply(diffs.map(({ diff }) => diff));
  return diffs.map(({ path }, index) => ({ path, diff: masked[index] ?? "" }));
}

export async function maskedCommands(records: CommandRecord[], masks: Masks): Promise<CommandRecord[]> {
  const masked = await masks.apply(records.map(({ command }) => command));
  return records.map((record, index) => ({ ...record, command: masked[index] ?? "" }));
}

export async function maskedOutputs(
  watched: Map<number, WatchedCommand>,
  masks: Masks,
): Promise<Map<number, WatchedCommand>> {
  const outputs = await masks.applyToExcerpts(Array.from(watched.values(), ({ output }) => output));
  const obstacles = await masks.applyToExcerpts(Array.from(watched.values(), ({ obstacle = "" }) => obstacle));
  return new Map(
    Array.from(watched, ([key, { place }], index) => [
      key,
      { place, output: outputs[index] ?? "", obstacle: obstacles[index] },
    ]),
  );
}

export async function maskedFailure(
  { error, ...described }: Described,
  { code, inputs }: Pick<RunSettings, "code" | "inputs">,
  masks: Masks,
): Promise<Described> {
  const texts = [error.message, error.hint, described.heading, described.footing];
  const [message = "", hint = "", heading = "", footing = ""] = await masks.apply(texts);
  // An edit that looks for a mask fails before it reaches the host, and its nearest lines then look just like its text.
  const [sought] = error.code === "NO_MATCH" ? await masks.masksIn([code, ...inputs].join("\n")) : [];
  const advice = sought
    ? `${sought} is a mask that you were shown in place of a secret, and is in no file. ${maskHint}`
    : hint;
  return { error: { ...error, message, hint: advice }, heading, footing: footing.replace(hint, () => advice) };
}

async function maskedEach(pieces: Piece[], masks: Masks | undefined): Promise<Piece[]> {
  const texts = pieces.flatMap(({ text, reading }) => [
    text,
    reading?.file?.path ?? "",
    reading?.file?.options ?? "",
    reading?.advice ?? "",
    ...(reading?.briefs ?? []),
  ]);
  const masked = ((await masks?.apply(texts)) ?? texts).map(plainText);
  return pieces.map((piece) => {
    const { reading } = piece;
    const [text = "", path = "", options = "", advice, ...briefs] = masked.splice(
      0,
      4 + (reading?.briefs?.length ?? 0),
    );
    // A mask for several lines shifts the lines below it.
    const file =
      reading?.file && countLines(text) === countLines(piece.text) ? { ...reading.file, path, options } : undefined;
    return { ...piece, text, reading: reading && { file, advice, briefs } };
  });
}

/**
 * The logs and the labelled return value as one list. `whole` is each of them masked as one text. Undefined if no piece needs
 * room of its own, or if a secret lies across two pieces, where only the whole text shows it.
 */
export async function maskedPieces(
  pieces: { logs: Piece[]; value: Piece[] },
  whole: { logs: string; value: string },
  masks: Masks | undefined,
): Promise<Piece[] | undefined> {
  const all = [...pieces.logs, ...pieces.value];
  if (all.every(isPlain) || (all.length === 1 && !all[0]?.reading)) return undefined;
  const logs = await maskedEach(pieces.logs, masks);
  const value = await maskedEach(pieces.value, masks);
  if (textOf(logs) !== plainText(whole.logs) || textOf(value) !== plainText(whole.value)) return undefined;
  const shownValue = textOf(value) ? value : [{ text: '""' }];
  const parts = [whole.logs ? logs : [], value.length > 0 ? labelled("[Return Value]", shownValue) : []];
  return parts.flatMap((part) => {
    const last = part.at(-1);
    if (!last?.text) return part.slice(0, -1);
    return part.with(-1, { ...last, text: last.text.replace(/\n$/, "") });
  });
}
