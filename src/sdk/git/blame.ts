import { CodeModeError } from "../../core/errors.js";
import type { GitBlameLine } from "./contract.js";

/** As `git log` writes it: the author's own time, with its offset. `zone` is such as "+0530". */
function isoDate(seconds: number, zone: string): string {
  const [hours, minutes] = [zone.slice(0, 3), zone.slice(3)];
  const offset = Number(hours) * 3_600 + Number(zone[0] + minutes) * 60;
  return `${new Date((seconds + offset) * 1_000).toISOString().slice(0, 19)}${hours}:${minutes}`;
}

/** Reads `git blame --porcelain`, which tells a commit's facts only before the first of its lines. */
export function parseBlame(output: string): GitBlameLine[] {
  if (output.includes("\0")) {
    throw new CodeModeError(
      "EILSEQ",
      "git cannot tell the lines of a file that is binary or UTF-16.",
      "Use git.log({ path }).",
    );
  }
  const commits = new Map<string, { author: string; date: string }>();
  const lines: GitBlameLine[] = [];
  for (const [, hash = "", line, facts = "", text = ""] of output.matchAll(
    /(\w+) \d+ (\d+)[^\n]*\n((?:[^\t][^\n]*\n)*)\t([^\n]*)\n/g,
  )) {
    const fact = (name: string): string => new RegExp(`(?:^|\n)${name} ([^\n]*)`).exec(facts)?.[1] ?? "";
    const commit = commits.get(hash) ?? {
      author: fact("author"),
      date: isoDate(Number(fact("author-time")), fact("author-tz")),
    };
    commits.set(hash, commit);
    lines.push({ line: Number(line), hash, ...commit, content: text.replace(/^\ufeff|\r$/g, "") });
  }
  return lines;
}
