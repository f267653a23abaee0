// The script's side of a move: it finds the files that may refer to the path, and afterwards the paths that still do.
import { resolve } from "node:path";
import { isCode } from "../../../code/languages.js";
import { mayReferTo, traceIn } from "../../../code/moves/traces.js";
import type { Line } from "../../../code/remaining.js";
import { check, word } from "../../../core/validate.js";
import { type Context, withoutNotes } from "../../context.js";
import type { GrepMatch } from "../../search/contract.js";
import { grep } from "../../search/grep.js";
import type { Refactored } from "../contract.js";
import { withRemaining } from "../remaining.js";
import { serverOperations } from "./contract.js";
import { filesWith } from "./mentions.js";

const isProse = ({ file }: Line): boolean => /\.(mdx?|txt|rst|adoc)$/.test(file);
const isComment = ({ file, content }: Line): boolean => isCode(file) && /^\s*(\/[/*]|\*|#\s)/.test(content);

export async function move(context: Context, from: string, to: string): Promise<Refactored> {
  const { directory, worktree } = context.host.view;
  const path = resolve(directory, check(word, from, "fromPath"));
  check(word, to, "toPath");
  const query = mayReferTo(path);
  const mentions = await filesWith(context, query);
  const moved = await context.host.call(serverOperations.move, { from, to, mentions });
  const { mended, doubts, isFolder, ...changed } = moved;

  const mendedLines = new Map(mended);
  const old = { root: worktree, path, isFolder };
  const sure: Line[] = [];
  const possible: Line[] = [];
  for (const hit of (await grep(withoutNotes(context), query, {
    path: worktree,
    maxLineLength: Infinity,
  })) as GrepMatch[]) {
    const trace = traceIn(old, resolve(directory, hit.file), hit.content);
    if (trace === "surely") sure.push(hit);
    // The new path may end like the old one.
    if (trace === "perhaps" && !mendedLines.get(hit.file)?.includes(hit.line)) possible.push(hit);
  }
  const left = [...sure.filter(({ file }) => isCode(file)), ...sure, ...doubts, ...possible];
  const running = left.filter((line) => !isProse(line) && !isComment(line));
  return withRemaining(context, "code.move", changed, "a path to check", [...running, ...left]);
}
