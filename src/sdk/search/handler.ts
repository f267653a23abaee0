import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { CodeModeError, systemError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { confine, type ProgramOutput, runProgram } from "../../sandbox/launcher.js";
import { searchProfile } from "../../sandbox/profiles.js";
import { ripgrepPath } from "../../sandbox/runtime.js";
import { statOf } from "../../workspace/change-set/entry.js";
import { refuseNonFile } from "../../workspace/refusals.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import { searchOperations } from "./contract.js";
import { emptyFolders, ripgrepArguments, ScanReader, type ScanRequest } from "./scan.js";
import { unreadNote } from "./source.js";
import { survey } from "./survey.js";
import { Visibility } from "./visibility.js";

const inTurn = pLimit(8);

type Searching = Pick<Call, "project" | "workspace" | "sandbox" | "bwrap" | "access" | "signal" | "note" | "isRun">;

async function ripgrep(
  { project, workspace: { layout }, sandbox, bwrap, signal }: Searching,
  target: Target,
  isFile: boolean,
  request: ScanRequest,
): Promise<ProgramOutput> {
  const { real, zone } = target;
  const { ignoreFile } = await sandbox.userSettings();
  const ignoring = { isGit: zone === "project" && hasRepository(target.root), ignoreFile };
  const launch = layout.forHelper({
    confinement: confine(bwrap, () =>
      searchProfile(project, ignoreFile, { ...target, root: layout.innerPath(target.root) }),
    ),
    cwd: isFile ? dirname(real) : real,
  });
  const output = await inTurn(() =>
    runProgram([ripgrepPath(), ...ripgrepArguments(request, ignoring, isFile ? basename(real) : undefined)], {
      ...launch,
      env: {},
      maxBytes: limits.fileBytes,
      timeLimit: request.timeLimit,
      signal,
    }),
  );
  if (!output.truncated) return output;
  throw new CodeModeError(
    "LIMIT",
    `the search gives more than ${inMiB(limits.fileBytes)}.`,
    "Narrow it with path or glob.",
  );
}

const chunkBytes = 64 * 1024;

function readInSlices(output: Buffer, reader: ScanReader, signal: AbortSignal): Promise<void> {
  const starts = Array.from({ length: Math.ceil(output.length / chunkBytes) }, (_, index) => index * chunkBytes);
  return inSlices(starts, (start) => reader.push(output.subarray(start, start + chunkBytes)), signal);
}

async function scan(request: ScanRequest, call: Searching, target: Target): Promise<{ data: Uint8Array }> {
  const { access, signal, note } = call;
  const { lines, timeLimit } = request;
  const stat = statOf(target.real);
  const isFile = stat?.isDirectory() === false;
  if (!stat) throw systemError("ENOENT");
  if (isFile) refuseNonFile(stat);
  if (isFile && lines) await access.read([target]);
  const visibility = isFile && lines ? undefined : await Visibility.of(call, target);
  const mayShow = (name: string): boolean =>
    visibility?.mayShow(isFile ? target.real : join(target.real, name)) ?? true;
  const { stdout, stderr } = await ripgrep(call, target, isFile, request);
  if (lines && !isFile && target.zone !== "scratch" && !access.knowsAllRules) {
    const matched: string[] = [];
    await readInSlices(stdout, new ScanReader(true, (name) => void matched.push(join(target.real, name))), signal);
    await access.reviewReads(matched);
  }
  const names: string[] = [];
  const kept: string[] = [];
  const reader = new ScanReader(lines !== undefined, (name) => {
    names.push(name);
    if (!mayShow(name)) return undefined;
    kept.push(`${lines && kept.length > 0 ? "\n" : ""}./${isFile ? "" : name}\0`);
    return (printed) => kept.push(printed.join("\n"), "\n");
  });
  await readInSlices(stdout, reader, signal);
  reader.end();
  if (request.emptyFolders && !isFile) {
    for (const name of emptyFolders(target.real, names, request.skip).filter(mayShow)) kept.push(`./${name}\0`);
  }
  if (lines && !access.seesProject && !timeLimit && call.isRun) {
    // To name only the files that matched would tell a script what they hold.
    const listing = await ripgrep(call, target, isFile, { ...request, lines: undefined });
    visibility?.leftOut.clear();
    await readInSlices(listing.stdout, new ScanReader(false, (name) => void mayShow(name)), signal);
  }
  if (!timeLimit) visibility?.noteLeftOut();
  if (stderr && !timeLimit) note(unreadNote(stderr));
  return { data: Buffer.from(kept.join("")) };
}

export const searchHandlers = serve(searchOperations, {
  scan: (request, call, [target]) => scan(request, call, target),
  survey: ({ everyLink }, call, [target]) => survey(everyLink, call, target),
});
