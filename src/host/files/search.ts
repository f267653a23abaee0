import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import * as z from "zod/mini";
import { CodeModeError, systemError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { isInside, shownPath, withSlashes } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { flag, natural, positive, text, word } from "../../core/validate.js";
import { confine, type ProgramOutput, runProgram } from "../../sandbox/launcher.js";
import { searchProfile } from "../../sandbox/profiles.js";
import { ripgrepPath } from "../../sandbox/runtime.js";
import { emptyFolders, ripgrepArguments, ScanReader, type ScanRequest, skippedPlaces } from "../../sdk/search/scan.js";
import { leftOutNote, unreadNote } from "../../sdk/search/source.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { statOf } from "./entry.js";
import { refuseNonFile } from "./reads.js";
import type { Space } from "./space.js";

const inTurn = pLimit(8);

async function ripgrep(
  scope: Scope,
  { real, root, zone, identity }: Target,
  isFile: boolean,
  request: ScanRequest,
): Promise<ProgramOutput> {
  const { bwrap, site, signal } = scope;
  const { ignoreFile } = await site.sandbox.userSettings();
  const ignoring = { isGit: zone === "project" && hasRepository(site.project.worktree), ignoreFile };
  const output = await inTurn(() =>
    runProgram([ripgrepPath(), ...ripgrepArguments(request, ignoring, isFile ? basename(real) : undefined)], {
      confinement: confine(bwrap, () => searchProfile(site.project, ignoreFile, { real, root, zone, identity })),
      cwd: isFile ? dirname(real) : real,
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

async function scan(scope: Scope, request: ScanRequest, space: Space): Promise<{ data: Uint8Array }> {
  const { access, gate, site } = scope;
  const { path, pattern, lines, timeLimit } = request;
  const target = space.locate(path, "read", true);
  const stat = statOf(target.real);
  const isFile = stat?.isDirectory() === false;
  await access.reach(target, !isFile);
  if (target.zone !== "scratch") await access.simple(lines ? "grep" : "glob", pattern, { pattern, path });
  if (!stat) throw systemError("ENOENT");
  if (isFile) refuseNonFile(stat);
  const asksForAll = target.zone !== "scratch" && gate.policy("read")[0].action === "ask";
  if (isFile && lines) await access.read([target]);
  else if (asksForAll) await access.simple("read", access.patternOf(join(target.real, "*")));

  const leftOut = new Set<string>();
  const mayShow = (name: string): boolean => {
    const file = isFile ? target.real : join(target.real, name);
    if (isInside(file, site.project.allRecords)) return false;
    const isFenced =
      target.zone === "outside" && gate.denies("external_directory", withSlashes(join(dirname(file), "*")));
    if (target.zone === "scratch" || (isFile && lines) || (!isFenced && access.mayRead(file, asksForAll))) return true;
    leftOut.add(shownPath(site.project, file));
    return false;
  };
  const { stdout, stderr } = await ripgrep(scope, target, isFile, request);
  const names: string[] = [];
  const kept: string[] = [];
  new ScanReader(lines !== undefined, (name) => {
    names.push(name);
    if (!mayShow(name)) return undefined;
    kept.push(`${lines && kept.length > 0 ? "\n" : ""}./${isFile ? "" : name}\0`);
    return (line) => kept.push(line, "\n");
  }).push(stdout);
  if (request.emptyFolders && !isFile) {
    for (const name of emptyFolders(target.real, names, request.skip).filter(mayShow)) kept.push(`./${name}\0`);
  }
  if (lines && !access.seesProject && !timeLimit && scope.run) {
    // To name only the files that matched would tell a script what they hold.
    const listing = await ripgrep(scope, target, isFile, { ...request, lines: undefined });
    leftOut.clear();
    new ScanReader(false, (name) => void mayShow(name)).push(listing.stdout);
  }
  if (leftOut.size > 0 && !timeLimit) scope.note(leftOutNote([...leftOut]));
  if (stderr && !timeLimit) scope.note(unreadNote(stderr));
  return { data: Buffer.from(kept.join("")) };
}

export const searchHandlers: Handlers<"search.scan"> = {
  "search.scan": {
    schema: z.object({
      path: word,
      pattern: text,
      lines: z.optional(z.object({ regex: text, ignoreCase: flag, context: natural })),
      firstLineOnly: z.optional(flag),
      binary: z.optional(flag),
      emptyFolders: z.optional(flag),
      gitignore: flag,
      skip: z.array(z.enum(skippedPlaces)),
      extensions: z.optional(z.array(text.check(z.regex(/^\w+$/)))),
      depth: z.optional(positive),
      timeLimit: z.optional(positive.check(z.maximum(60_000))),
    }),
    run: scan,
  },
};
