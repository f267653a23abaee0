// The parts of a report that are more than one text, with their secrets masked.

import type { CommandRecord, WatchedCommand } from "../../sandbox/commands.js";
import type { Masks } from "../masks/masks.js";
import { maskHint } from "../masks/refuse.js";
import type { RunSettings } from "../options.js";
import type { Described } from "./failure.js";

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
