import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { CodeModeError, systemError } from "../../core/errors.js";
import { refuseNonFile } from "../../core/files.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { confine, type ProgramOutput, runProgram } from "../../sandbox/launcher.js";
import { searchProfile } from "../../sandbox/profiles.js";
import { ripgrepPath } from "../../sandbox/runtime.js";
import { changesWhatIsSearched, searchHeld } from "../../search/held-files.js";
import { emptyFolders, ripgrepArguments, ScanReader, type ScanRequest, type Sink } from "../../search/scan.js";
import { unreadNote } from "../../search/source.js";
import { survey } from "../../search/survey.js";
import { Visibility } from "../../search/visibility.js";
import { statOf } from "../../workspace/change-set/entry.js";
import { onDisk } from "../../workspace/change-set/walk.js";
import { PendingTree } from "../../workspace/pending/tree.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import { searchOperations } from "./contract.js";

const inTurn = pLimit(8);

type Searching = Pick<Call, "project" | "sandbox" | "bwrap" | "access" | "signal" | "note" | "isRun" | "workspace"> & {
  /** Changes that are held, and keep still during the search. */
  held?: PendingTree;
};

async function ripgrep(
  { project, workspace: { layout }, sandbox, bwrap, signal }: Searching,
  target: Target,
  isFile: boolean,
  request: ScanRequest,
): Promise<ProgramOutput> {
  const { real, zone } = target;
  const ignoreFile = await sandbox.ignoreFile();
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

/** What ripgrep printed, and which of the files in it count. */
interface Printed {
  stdout: Buffer;
  stderr: string;
  counts(name: string): boolean;
}

/** One pass over the disk and, where changes are held, another over the files that they change. */
async function ripgrepAll(call: Searching, target: Target, isFile: boolean, request: ScanRequest): Promise<Printed[]> {
  const { held: tree } = call;
  if (!tree || tree.isEmpty) return [{ ...(await ripgrep(call, target, isFile, request)), counts: () => true }];
  const pathOf = (name: string): string => (isFile ? target.real : join(target.real, name));
  const isHeld = (name: string): boolean => tree.get(pathOf(name))?.copy?.kind === "file";
  const isUnchanged = (name: string): boolean => tree.at(pathOf(name)) === pathOf(name);
  const isOnDisk = isFile ? isUnchanged("") : tree.showsDisk(target.real);
  const disk = isOnDisk ? await ripgrep(call, target, isFile, request) : undefined;
  const held = await searchHeld(tree, target, (copy) => ripgrep(call, copy, isFile, request));
  return [disk && { ...disk, counts: isUnchanged }, held && { ...held, counts: isHeld }].filter((one) => !!one);
}

async function readAll(all: Printed[], hasLines: boolean, sink: Sink, signal: AbortSignal): Promise<void> {
  for (const { stdout, counts } of all) {
    const reader = new ScanReader(hasLines, (name) => (counts(name) ? sink(name) : undefined));
    await readInSlices(stdout, reader, signal);
    reader.end();
  }
}

async function scan(request: ScanRequest, call: Searching, target: Target): Promise<{ data: Uint8Array }> {
  const { access, signal, note } = call;
  const { lines, timeLimit } = request;
  const stat = statOf((call.held ?? onDisk).at(target.real));
  const isFile = stat?.isDirectory() === false;
  if (!stat) throw systemError("ENOENT");
  if (isFile) refuseNonFile(stat);
  if (isFile && lines) await access.read([target]);
  const visibility = isFile && lines ? undefined : await Visibility.of(call, target);
  const mayShow = (name: string): boolean =>
    visibility?.mayShow(isFile ? target.real : join(target.real, name)) ?? true;
  const printed = await ripgrepAll(call, target, isFile, request);
  if (lines && !isFile && target.zone !== "scratch" && !access.knowsAllRules) {
    const matched: string[] = [];
    await readAll(printed, true, (name) => void matched.push(join(target.real, name)), signal);
    await access.reviewReads(matched);
  }
  const names: string[] = [];
  const kept: string[] = [];
  const keep: Sink = (name) => {
    names.push(name);
    if (!mayShow(name)) return undefined;
    kept.push(`${lines && kept.length > 0 ? "\n" : ""}./${isFile ? "" : name}\0`);
    return (found) => kept.push(found.join("\n"), "\n");
  };
  await readAll(printed, lines !== undefined, keep, signal);
  if (request.emptyFolders && !isFile) {
    for (const name of emptyFolders(target.real, names, request.skip, call.held ?? onDisk).filter(mayShow))
      kept.push(`./${name}\0`);
  }
  if (lines && !access.seesProject && !timeLimit && call.isRun) {
    // To name only the files that matched would tell a script what they hold.
    const listing = await ripgrepAll(call, target, isFile, { ...request, lines: undefined });
    visibility?.leftOut.clear();
    await readAll(listing, false, (name) => void mayShow(name), signal);
  }
  if (!timeLimit) visibility?.noteLeftOut();
  for (const { stderr } of printed) if (stderr && !timeLimit) note(unreadNote(stderr));
  return { data: Buffer.from(kept.join("")) };
}

const pendingIn = ({ workspace }: Call): Promise<PendingTree | undefined> =>
  workspace.withView(async (view) => (view instanceof PendingTree && !view.isEmpty ? view : undefined));

export const searchHandlers = serve(searchOperations, {
  async scan(request, call, [target]) {
    const { workspace, signal } = call;
    const held = await pendingIn(call);
    if (!held) return scan(request, call, target);
    if (changesWhatIsSearched(held)) return workspace.withDisk(() => scan(request, call, target), signal);
    return workspace.withView(() => scan(request, { ...call, held }, target));
  },
  async survey({ everyLink }, call, [target]) {
    const held = await pendingIn(call);
    const surveying = (): ReturnType<typeof survey> => survey(everyLink, call, target);
    if (!held) return surveying();
    const found = changesWhatIsSearched(held) ? undefined : await surveying();
    // Where git has to say what is ignored, it has to see the files.
    return found && !found.ignored ? found : call.workspace.withDisk(surveying, call.signal);
  },
});
