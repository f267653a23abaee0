import { limits } from "../../core/limits.js";
import { clip, tail } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import { type Compiled, lineBreak, type Position } from "../compile/transpile.js";
import { scriptName } from "../protocol.js";
import type { RunError } from "../types.js";
import type { Verdict } from "../verdict.js";
import { hintFor } from "./hints.js";
import { plainText } from "./truncate.js";

const markers: Partial<Record<Verdict["status"], string>> = {
  timeout: "[Execution Timeout]",
  aborted: "[Execution Aborted]",
};
const frame = new RegExp(`${scriptName}:(\\d+):(\\d+)`, "g");
const lineChars = 160;

function shownLine(text: string, { line, column }: Position): string {
  const start = column - lineChars / 2;
  const part = text.length > lineChars && start > 0 ? `…${tail(text, text.length - start)}` : text.trim();
  return `  ${line} | ${clip(part, lineChars)}`;
}

export interface Described {
  error: RunError;
  /** The marker and the message. */
  heading: string;
  /** The script's own frames as lines of its source, and the hint. */
  footing: string;
}

export async function describeFailure(
  { status, failure }: Verdict,
  source: string,
  compiled?: Compiled,
): Promise<Described | undefined> {
  if (!failure) return undefined;
  const frames = Array.from(failure.stack?.matchAll(frame) ?? [], ([, line, column]) => ({
    line: Number(line),
    column: Number(column),
  }));
  const located =
    frames.length > 0
      ? await compiled?.locate(frames.slice(0, 50)).catch(ignoring("finding a script's lines"))
      : undefined;
  const all = failure.positions ?? located ?? [];
  const positions = all
    .filter(({ line }, index) => all.findIndex((other) => other.line === line) === index)
    .slice(0, limits.stackLines);
  const lines = source.split(lineBreak);
  const [first] = positions;
  const line = lines[(first?.line ?? 0) - 1] ?? "";
  const setting = { source, line, before: line.slice(0, first?.column), ownNames: compiled?.ownNames ?? [] };
  const hint = plainText(clip(hintFor(failure, setting, compiled !== undefined), 1_000)).replaceAll("\n", " ");
  const { code, name } = failure;
  const message = plainText(name && name !== "Error" ? `${name}: ${failure.message}` : failure.message);
  const column = failure.positions && first ? ` (line ${first.line}, column ${first.column})` : "";
  return {
    error: { code, message, ...first, hint },
    heading: `${markers[status] ?? "[Execution Error]"} ${message.trimEnd()}${column}`,
    footing: [
      ...positions.map((position) => plainText(shownLine(lines[position.line - 1] ?? "", position))),
      `[Debug Hint] ${hint}`,
    ].join("\n"),
  };
}
