import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { codeOf } from "../core/errors.js";
import { isInside, relativeTo, shownPath } from "../core/paths.js";
import { sleepSync } from "../core/sleep-sync.js";
import { oneLine, some } from "../core/text.js";
import { ruleFinder, ruleFor } from "../policy/rules.js";
import type { Context } from "../sdk/context.js";
import { native } from "../sdk/fs/native.js";
import type { LocalAccess } from "../sdk/host.js";
import { searchOperations } from "../sdk/search/contract.js";
import { ripgrepArguments, ScanReader, type ScanRequest, type Sink } from "./scan.js";
import { nothingPassedOver, type Survey } from "./survey-types.js";

const inTurn = pLimit(8);
/** ripgrep writes once for each file. Waking for every write takes a processor from it, so a trickle is left to gather. */
const trickle = { chunks: 16, bytes: 4096, pauseMs: 1 };

export const leftOutNote = (names: string[]): string =>
  `The search left out what the read rules do not allow outright: ${some(names.sort())}.`;
export const unreadNote = (stderr: string): string => `The search could not read everything: ${oneLine(stderr, 200)}`;

function scanHere({ host, local }: Context, access: LocalAccess, request: ScanRequest, sink: Sink): Promise<void> {
  const { path, timeLimit } = request;
  const isFile = !native.statSync(path).isDirectory();
  const ruleOf = ruleFinder(access.policies.read);
  const way = relativeTo(access.patternRoot, path);
  // Where the folder holds our own records, or is above the rules' root, a name cannot simply be added to its pattern.
  const mayRead =
    isInside(access.hidden, path) || way.endsWith("..")
      ? (name: string) => local.mayRead(join(path, name))
      : (name: string) => ruleOf(way ? `${way}/${name}` : name).action === "allow";
  const leftOut: string[] = [];
  const reader = new ScanReader(request.lines !== undefined, (name) => {
    if (isFile) return sink("");
    if (mayRead(name)) return sink(name);
    if (!join(path, name).startsWith(access.hidden)) leftOut.push(shownPath(host.view, join(path, name)));
    return undefined;
  });
  return new Promise((resolve, reject) => {
    const child = native.spawn(access.ripgrep, ripgrepArguments(request, access, isFile ? basename(path) : undefined), {
      cwd: isFile ? dirname(path) : path,
      stdio: ["ignore", "pipe", "pipe"],
      timeout: timeLimit,
      windowsHide: true,
    });
    let stderr = "";
    let chunks = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      reader.push(chunk);
      if (++chunks > trickle.chunks && chunk.length < trickle.bytes) sleepSync(trickle.pauseMs);
    });
    child.stderr.on("data", (chunk: Buffer) => {
      stderr ||= chunk.toString();
    });
    child.on("error", reject).on("close", () => {
      reader.end();
      if (leftOut.length > 0 && !timeLimit) host.note(leftOutNote(leftOut));
      if (stderr && !timeLimit) host.note(unreadNote(stderr));
      resolve();
    });
  });
}

/** Scans the absolute `request.path`: here if the rules allow that without asking, and else through the host. */
export async function scan(context: Context, request: ScanRequest, sink: Sink): Promise<void> {
  const { host, local } = context;
  const access = host.view.local;
  const isHere =
    access &&
    !request.emptyFolders &&
    ruleFor(access.policies[request.lines ? "grep" : "glob"], request.pattern).action === "allow" &&
    access.policies.read[0].action === "allow" &&
    local.isPlain(request.path) &&
    (request.path === host.view.worktree || local.stat(request.path));
  if (isHere) return inTurn(() => scanHere(context, access, request, sink));
  const reader = new ScanReader(request.lines !== undefined, sink);
  reader.push((await host.call(searchOperations.scan, request)).data);
  reader.end();
}

/** What a scan of the absolute `path` would pass over. */
export async function surveyOf(
  { host, local }: Context,
  { pattern, lines }: Pick<ScanRequest, "pattern" | "lines">,
  path: string,
  everyLink = false,
): Promise<Survey> {
  const stat = local.stat(path);
  if (stat === null || stat?.isFile()) return nothingPassedOver;
  return host
    .call(searchOperations.survey, { path, pattern, permission: lines ? "grep" : "glob", everyLink })
    .catch((error) => {
      if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return nothingPassedOver;
      throw error;
    });
}
