// The candidate lines of some files: one run of ripgrep, and small ones more if a file that matches holds a NUL byte.

import { inSlices } from "../core/queues.js";
import { isCutShort } from "./lines.js";
import { globsToReach } from "./names.js";
import type { RipgrepRun, RipgrepSetting } from "./ripgrep.js";
import { ripgrep } from "./ripgrep.js";

export interface Candidates {
  /** By name, the lines that ripgrep printed for each text file. */
  texts: Map<string, string[]>;
  binaries: string[];
  /** What ripgrep could not read, in its own words. */
  warnings: string[];
}

/** Some files that one run of ripgrep can reach. */
export interface Source {
  run: RipgrepRun;
  /** From the name that ripgrep prints to the one that the search knows. Undefined for a file that does not count. */
  nameOf(printed: string): string | undefined;
}

/** Text may hold a stray NUL byte, but no run of them and no other byte that is never typed. */
const binaryBytes = "(?-u:[\\x01-\\x06\\x0e-\\x19\\x1c-\\x1f]|\\x00\\x00|\\x00.\\x00.\\x00.\\x00)";

/** Reads these files to their ends, and gives the lines of those that have any. */
async function searchAsText(setting: RipgrepSetting, run: RipgrepRun, names: string[]): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  const wanted = new Set(names);
  for (const globs of globsToReach(names)) {
    const { files } = await ripgrep(setting, { ...run, globs, asText: true });
    for (const [name, lines] of files) if (wanted.has(name)) found.set(name, lines);
  }
  return found;
}

/** Adds what the source holds to `candidates`. */
export async function addCandidates(setting: RipgrepSetting, source: Source, candidates: Candidates): Promise<void> {
  const { run, nameOf } = source;
  const { lines } = run;
  const stopsAtNul = lines !== undefined && !run.asText;
  // Where the NUL comes before a file's first line of context, ripgrep prints nothing at all.
  const bare = stopsAtNul && lines.context > 0 && { ...run, lines: { ...lines, context: 0 }, firstLineOnly: true };
  const [printed, first] = await Promise.all([ripgrep(setting, run), bare ? ripgrep(setting, bare) : undefined]);
  if (printed.stderr) candidates.warnings.push(printed.stderr);

  const withNul = new Set<string>();
  await inSlices(printed.files, ([file, found]) => {
    const name = nameOf(file);
    if (name === undefined) return;
    if (stopsAtNul && isCutShort(found)) withNul.add(file);
    else candidates.texts.set(name, found);
  });
  await inSlices(first?.files ?? [], ([file, found]) => {
    if (nameOf(file) !== undefined && isCutShort(found)) withNul.add(file);
  });

  const probe = { ...run, lines: { regex: binaryBytes, ignoreCase: false, context: 0 }, firstLineOnly: true };
  const binaries = await searchAsText(setting, probe, [...withNul]);
  for (const file of binaries.keys()) candidates.binaries.push(nameOf(file) as string);
  const texts = [...withNul].filter((file) => !binaries.has(file));
  for (const [file, found] of await searchAsText(setting, run, texts))
    candidates.texts.set(nameOf(file) as string, found);
}
