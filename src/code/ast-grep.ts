// Runs ast-grep over copies, in a folder that holds nothing else. It never sees the project, or a project's sgconfig.yml.

import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { CodeModeError, invalid } from "../core/errors.js";
import { inMiB, limits } from "../core/limits.js";
import { inSlices } from "../core/queues.js";
import { oneLine } from "../core/text.js";
import type { Enforcer } from "../sandbox/enforcer.js";
import { confine, type ProgramOutput, runProgram } from "../sandbox/launcher.js";
import { parserProfile } from "../sandbox/profiles.js";
import { astGrepPath } from "../sandbox/runtime.js";
import type { ScanRequest } from "./codebase.js";
import { extensionsOf, type Language } from "./languages.js";

interface ParserCall {
  project: { caches: string };
  /** Its path, where the run is confined. */
  enforcer: Enforcer | undefined;
  signal: AbortSignal;
}

const inTurn = pLimit(4);
/** A large batch keeps every processor busy. So these go one at a time, while the next one's copies are made. */
const largeInTurn = pLimit(1);
const largeBytes = 512 * 1024;
const ignoreLists = ["dot", "exclude", "global", "parent", "vcs"];

/** Runs ast-grep in a new folder, which `prepare` fills. It lies beside the sessions' scratch folders, and after a crash is purged with them. */
function astGrep(
  call: ParserCall,
  args: string[],
  prepare?: (folder: string) => Promise<void>,
  isLarge = false,
): Promise<ProgramOutput> {
  const { project, enforcer, signal } = call;
  return inTurn(async () => {
    const program = astGrepPath();
    const parent = join(project.caches, "tmp");
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(parent, "code-"));
    try {
      // Without one here, an unconfined ast-grep would look in the folders above.
      writeFileSync(join(folder, "sgconfig.yml"), "ruleDirs: []\n");
      await prepare?.(folder);
      const run = (): Promise<ProgramOutput> =>
        runProgram([program, ...args], {
          confinement: confine(enforcer, () => parserProfile(program, folder)),
          cwd: folder,
          env: {},
          maxBytes: limits.commandBuffer,
          signal,
        });
      return await (isLarge ? largeInTurn(run) : run());
    } finally {
      // Node's own rm takes several times as long.
      await inSlices(readdirSync(folder), (name) => unlinkSync(join(folder, name)));
      rmdirSync(folder);
    }
  });
}

function failure({ exitCode, stderr }: ProgramOutput): CodeModeError {
  return new CodeModeError("EFAILED", `ast-grep ended with code ${exitCode}: ${oneLine(stderr, 400)}`);
}

export async function scanCopies({ rules, files, data }: ScanRequest, call: ParserCall): Promise<Buffer> {
  if (files.reduce((sum, { size }) => sum + size, 0) !== data.length) throw invalid("the batch of files is malformed.");
  const writeCopies = (folder: string): Promise<void> => {
    writeFileSync(join(folder, "rules.yml"), rules);
    let at = 0;
    return inSlices(
      files.entries(),
      ([index, { language, size }]) => {
        writeFileSync(join(folder, `${index}.${extensionsOf[language][0]}`), data.subarray(at, at + size));
        at += size;
      },
      call.signal,
    );
  };
  const args = ["scan", "--rule=rules.yml", "--json=stream", ...ignoreLists.map((list) => `--no-ignore=${list}`)];
  // Starting threads takes longer than parsing a file.
  if (files.length === 1) args.push("--threads=1");
  const output = await astGrep(call, args, writeCopies, data.length > largeBytes);
  if (output.truncated) {
    const message = `the matches come to more than ${inMiB(limits.commandBuffer)}.`;
    throw new CodeModeError("LIMIT", message, "Narrow it with path or glob, and leave out generated files.");
  }
  if (output.exitCode !== 0) throw failure(output);
  return output.stdout;
}

export async function printTree(language: Language, pattern: string, call: ParserCall): Promise<string> {
  const output = await astGrep(call, ["run", `--lang=${language}`, `--pattern=${pattern}`, "--debug-query=cst"]);
  // ast-grep prints the tree first, even if it then refuses the pattern.
  if (!output.stderr.startsWith("Debug CST:")) throw failure(output);
  return output.stderr;
}
