import { LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import type { Message, TransformOptions } from "esbuild";
import { CodeModeError } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { EsbuildShare } from "./esbuild.js";
import { lint, type Mistake } from "./lint.js";
import { type Rewritten, rewrite } from "./rewrite.js";
import { ScriptTree } from "./script-tree.js";

/** Both count from 1. */
export interface Position {
  line: number;
  column: number;
}

export interface Compiled {
  code: string;
  isIdle: boolean;
  /** The names that the script declares. */
  ownNames: string[];
  /** Where positions in `code` are in the source as it was given. */
  locate(positions: Position[]): Promise<Position[]>;
}

/** A fault in the script's text, found before any of it runs. */
export class CompileError extends CodeModeError {
  constructor(
    message: string,
    /** The first is the one that the message is about. */
    readonly positions: Position[],
    hint?: string,
  ) {
    super("SCRIPT", message, hint);
  }
}

class ScriptSyntaxError extends CompileError {
  override readonly name = "SyntaxError";
}

const opening = "async function $script($last) {\n";
const banner = '(() => {"use strict";';
const footer = "return $script})()";
const options: TransformOptions = {
  loader: "ts",
  target: "node20",
  charset: "utf8",
  banner,
  footer,
  tsconfigRaw: { compilerOptions: { alwaysStrict: true } },
};
export const lineBreak = /\r\n|[\n\r\u2028\u2029]/g;

const lineStarts = (text: string): number[] => [
  0,
  ...Array.from(text.matchAll(lineBreak), (found) => found.index + found[0].length),
];

function positionAt(text: string, offset: number): Position {
  const starts = lineStarts(text);
  const index = Math.max(
    0,
    starts.findLastIndex((start) => start <= offset),
  );
  return { line: index + 1, column: offset - (starts[index] ?? 0) + 1 };
}

/** The code inside a Markdown fence that holds the whole script, and where it starts. */
function unfenced(given: string): { source: string; shift: number } {
  const open = /^\s*(`{3,}|~{3,})[\w-]*[ \t]*\r?\n/.exec(given);
  if (!open) return { source: given, shift: 0 };
  const inner = given.slice(open[0].length).trimEnd();
  const fence = open[1] ?? "";
  return { source: inner.endsWith(fence) ? inner.slice(0, -fence.length) : inner, shift: open[0].length };
}

/** A model gets one more try, so the error shows the other mistakes' lines too. */
function refuseMistakes(mistakes: Mistake[], positionOf: (offset: number) => Position): void {
  const [first] = mistakes;
  if (!first) return;
  const positions = mistakes.slice(0, limits.stackLines).map(({ offset }) => positionOf(offset));
  const more = mistakes.length > 1 ? ` The script has ${mistakes.length} such mistakes.` : "";
  const hints = [...new Set(mistakes.map(({ rule }) => rule))].map(
    (rule) => mistakes.find((each) => each.rule === rule)?.hint,
  );
  throw new CompileError(`${first.message}${more} Nothing was run.`, positions, hints.join(" "));
}

export async function transpile(esbuild: EsbuildShare, given: string): Promise<Compiled> {
  const { source, shift } = unfenced(given);
  let rewritten: Rewritten;
  try {
    rewritten = rewrite(source, "script");
  } catch (error) {
    const { message, pos } = error as Error & { pos?: number };
    throw new ScriptSyntaxError(
      message.replace(/\.? \(\d+:\d+\)$/, "."),
      pos === undefined ? [] : [positionAt(given, pos + shift)],
    );
  }
  const tree = new ScriptTree(rewritten.program);
  refuseMistakes(lint(tree), (offset) => positionAt(given, offset + shift));
  const wrapped = `${opening}${rewritten.body}\n}`;
  /** `line` counts from 1 and `column` from 0, as esbuild's do. */
  const inSource = (line: number, column: number): Position =>
    positionAt(given, rewritten.origin((lineStarts(wrapped)[line - 1] ?? 0) + column - opening.length) + shift);

  const { code } = await esbuild.api.transform(wrapped, options).catch((error: Error & { errors?: Message[] }) => {
    const [first] = error.errors ?? [];
    if (!first?.location) throw error;
    const { line, column, lineText } = first.location;
    throw new ScriptSyntaxError(`${first.text}.`, [
      inSource(line, Buffer.from(lineText).toString("utf8", 0, column).length),
    ]);
  });

  /** Only a failure needs the source map, so it is made then. */
  async function locate(positions: Position[]): Promise<Position[]> {
    const map = new TraceMap(
      (await esbuild.api.transform(wrapped, { ...options, sourcemap: "external", sourcesContent: false })).map,
    );
    return positions.flatMap(({ line, column }) => {
      const place = { line, column: Math.max(0, column - 1) };
      const found = [place, { ...place, bias: LEAST_UPPER_BOUND } as const]
        .map((needle) => originalPositionFor(map, needle))
        .find((at) => at.line !== null);
      return found?.line && found.line > 1 ? inSource(found.line, found.column) : [];
    });
  }
  return { code, isIdle: rewritten.isIdle, ownNames: tree.ownNames, locate };
}
