// The one way to run ripgrep: in the host, confined to one root, and with no ignore rules of its own.

import pLimit from "p-limit";
import { CodeModeError } from "../core/errors.js";
import { inMiB, limits } from "../core/limits.js";
import type { Target } from "../core/paths.js";
import { inSlices } from "../core/queues.js";
import type { Enforcer } from "../sandbox/enforcer.js";
import { confine, runProgram } from "../sandbox/launcher.js";
import { searchProfile } from "../sandbox/profiles.js";
import { ripgrepPath } from "../sandbox/runtime.js";
import type { Workspace } from "../workspace/workspace.js";
import type { ScanRequest } from "./request.js";
import { ScanReader } from "./scan-reader.js";

export interface RipgrepSetting {
  workspace: Pick<Workspace, "layout">;
  enforcer: Enforcer | undefined;
  signal: AbortSignal;
}

export interface RipgrepRun
  extends Pick<ScanRequest, "lines" | "firstLineOnly" | "extensions" | "depth" | "isPeek">,
    Pick<Target, "root" | "identity"> {
  folder: string;
  /** Only this file of the folder. */
  file?: string;
  /** Of those that fit a path, the last decides whether it is opened. */
  globs: string[];
  /** Search on past a NUL byte. */
  asText?: boolean;
}

export interface Printed {
  /** By name from the folder: the lines that were printed for each file. */
  files: Map<string, string[]>;
  stderr: string;
}

const inTurn = pLimit(8);
const chunkBytes = 64 * 1024;
/** How long to look through what a search leaves out, just to tell that a match is there. */
const peekMs = 400;

function argumentsOf({ lines, firstLineOnly, extensions, depth, file, globs, asText }: RipgrepRun): string[] {
  const args = ["--no-config", "--no-ignore", "--hidden", "--null", ...globs.map((glob) => `--glob=${glob}`)];
  if (extensions) args.push(...extensions.map((extension) => `--type-add=wanted:*.${extension}`), "--type=wanted");
  if (depth) args.push(`--max-depth=${depth}`);
  if (lines) {
    args.push("--heading", "--with-filename", "--line-number", `--context=${lines.context}`, "--no-context-separator");
    args.push(lines.ignoreCase ? "--ignore-case" : "--case-sensitive", `--regexp=${lines.regex}`);
    args.push(asText ? "--text" : "--binary");
    if (lines.multiline) args.push("--multiline");
    if (firstLineOnly) args.push("--max-count=1");
  } else {
    args.push("--files");
  }
  return [...args, "--", file ? `./${file}` : "."];
}

async function filesIn(output: Buffer, hasLines: boolean, signal: AbortSignal): Promise<Printed["files"]> {
  const files: Printed["files"] = new Map();
  const reader = new ScanReader(hasLines, (name) => {
    files.set(name, []);
    return (lines) => files.set(name, lines);
  });
  const starts = Array.from({ length: Math.ceil(output.length / chunkBytes) }, (_, index) => index * chunkBytes);
  await inSlices(starts, (start) => reader.push(output.subarray(start, start + chunkBytes)), signal);
  reader.end();
  return files;
}

export async function ripgrep({ workspace, enforcer, signal }: RipgrepSetting, run: RipgrepRun): Promise<Printed> {
  const { layout } = workspace;
  const confinement = confine(enforcer, () =>
    searchProfile(layout.innerPath(run.root), run.identity, enforcer?.hasMounts),
  );
  const options = {
    ...layout.forHelper({ confinement, cwd: run.folder }),
    env: {},
    maxBytes: limits.fileBytes,
    timeLimit: run.isPeek ? peekMs : undefined,
    signal,
  };
  const { stdout, stderr, truncated } = await inTurn(() => runProgram([ripgrepPath(), ...argumentsOf(run)], options));
  if (truncated && !run.isPeek) {
    const message = `the search gives more than ${inMiB(limits.fileBytes)}.`;
    throw new CodeModeError("LIMIT", message, "Narrow it with path or glob.");
  }
  return { files: await filesIn(stdout, run.lines !== undefined, signal), stderr };
}
