// The host's part of a search, for one place: the FileIndex says which files count, ripgrep proposes lines, and the
// read rules have the last word.

import { posix } from "node:path";
import { refuseNonFile } from "../core/files.js";
import { pathOfName, type Target } from "../core/paths.js";
import { inSlices, mapInSlices } from "../core/queues.js";
import { oneLine } from "../core/text.js";
import type { FileView, Listing, Workspace } from "../workspace/workspace.js";
import type { Candidates, Source } from "./candidates.js";
import { addCandidates } from "./candidates.js";
import { linksLeadingAway } from "./links.js";
import { hasExtension } from "./names.js";
import type { ScanAnswer, ScanRequest } from "./request.js";
import type { RipgrepSetting } from "./ripgrep.js";
import { selectFiles } from "./selection.js";
import { sourceOfFile, sourcesOfFolder } from "./sources.js";
import type { Judging } from "./visibility.js";
import { Visibility } from "./visibility.js";

export interface ScanSetting extends RipgrepSetting, Judging {
  workspace: Workspace;
  /** False in `createSdk`, which has no notes. */
  isRun: boolean;
}

const longestWarning = 400;

async function candidatesIn(setting: ScanSetting, sources: Source[]): Promise<Candidates> {
  const candidates: Candidates = { texts: new Map(), binaries: [], warnings: [] };
  await Promise.all(sources.map((source) => addCandidates(setting, source, candidates)));
  return candidates;
}

/** One file as ripgrep prints it. An empty line parts the lines of one file from the next file's name. */
function printed(name: string, lines?: string[]): string {
  return lines ? `./${name}\0${[...lines, ""].join("\n")}\n` : `./${name}\0`;
}

function noteWarnings({ note }: ScanSetting, warnings: string[]): void {
  for (const warning of warnings) note(`The search could not read everything: ${oneLine(warning, longestWarning)}`);
}

function noteGaps({ note }: ScanSetting, { gaps, files, lacksGit }: Listing): void {
  if (!lacksGit) {
    for (const why of gaps.values()) note(`The search may miss tracked files that an ignore rule matches: ${why}`);
  } else if (gaps.size > 0 || files.some((name) => posix.basename(name) === ".gitignore")) {
    note("The search applied no ignore rules, since git is not on PATH.");
  }
}

async function scanFile(setting: ScanSetting, request: ScanRequest, target: Target, view: FileView): Promise<string> {
  if (!request.lines) {
    const visibility = await Visibility.of(setting, target);
    const isShown = visibility.mayShow(target.real);
    visibility.noteLeftOut();
    return isShown ? printed("") : "";
  }
  await setting.access.read([target]);
  const { texts, warnings } = await candidatesIn(setting, [sourceOfFile(target, request, view)]);
  if (!request.isPeek) noteWarnings(setting, warnings);
  return texts.has("") ? printed("", texts.get("")) : "";
}

class FolderScan {
  constructor(
    private readonly setting: ScanSetting,
    private readonly request: ScanRequest,
    private readonly target: Target,
    private readonly view: FileView,
    private readonly visibility: Visibility,
  ) {}

  readonly #mayShow = (name: string): boolean => this.visibility.mayShow(pathOfName(this.target.real, name));

  async peek(): Promise<ScanAnswer> {
    const { data } = await this.#search();
    return { data, binaries: [], links: [] };
  }

  async scan(): Promise<ScanAnswer> {
    const { setting, request, target } = this;
    const { workspace, access, signal } = setting;
    const listing = await selectFiles(workspace.files, target, request, signal);
    const [found, links] = await Promise.all([
      request.lines ? this.#search(listing) : this.#list(listing),
      linksLeadingAway(target, listing, request, access),
    ]);
    this.visibility.noteLeftOut();
    if (request.gitignore) noteGaps(setting, listing);
    noteWarnings(setting, listing.warnings);
    // A script that sees the project could list the links itself.
    return { ...found, links: access.seesProject ? links : links.filter(({ name }) => this.#mayShow(name)) };
  }

  async #list({ files, emptyFolders }: Listing): Promise<Omit<ScanAnswer, "links">> {
    const folders = this.request.emptyFolders ? emptyFolders.filter(Boolean).map((name) => `${name}/`) : [];
    const parts: string[] = [];
    const add = (name: string): void => {
      if (this.#mayShow(name)) parts.push(printed(name));
    };
    await inSlices(files.concat(folders), add, this.setting.signal);
    return { data: Buffer.from(parts.join("")), binaries: [] };
  }

  async #search(listing?: Listing): Promise<Omit<ScanAnswer, "links">> {
    const { setting, request, target } = this;
    const { access, signal } = setting;
    const sources = await sourcesOfFolder(target, request, this.view, listing);
    const { texts, binaries, warnings } = await candidatesIn(setting, sources);
    if (request.lines && target.zone !== "scratch" && !access.knowsAllRules) {
      await access.reviewReads(
        await mapInSlices([...texts.keys(), ...binaries], (name) => pathOfName(target.real, name)),
      );
    }
    if (listing && !access.seesProject && setting.isRun) {
      // To name only the files that matched would tell a script what they hold.
      await inSlices(listing.files, (name) => hasExtension(name, request.extensions) && this.#mayShow(name), signal);
    }
    if (!request.isPeek) noteWarnings(setting, warnings);

    const parts: string[] = [];
    const add = ([name, lines]: [string, string[]]): void => {
      if (this.#mayShow(name)) parts.push(printed(name, request.lines && lines));
    };
    await inSlices(texts, add, signal);
    return { data: Buffer.from(parts.join("")), binaries: binaries.filter(this.#mayShow) };
  }
}

async function scanIn(view: FileView, setting: ScanSetting, request: ScanRequest, target: Target): Promise<ScanAnswer> {
  const stat = setting.workspace.stat(target);
  if (!stat.isDirectory()) {
    refuseNonFile(stat);
    return { data: Buffer.from(await scanFile(setting, request, target, view)), binaries: [], links: [] };
  }
  const folder = new FolderScan(setting, request, target, view, await Visibility.of(setting, target));
  return request.isPeek ? folder.peek() : folder.scan();
}

export async function scan(setting: ScanSetting, request: ScanRequest, target: Target): Promise<ScanAnswer> {
  const { workspace, signal } = setting;
  const answer = await workspace.withView(async (view) =>
    (await workspace.files.needsDisk()) ? undefined : scanIn(view, setting, request, target),
  );
  if (answer) return answer;
  return workspace.withDisk(() => workspace.withView((view) => scanIn(view, setting, request, target)), signal);
}
