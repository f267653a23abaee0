import { join } from "node:path";
import { hasRepository } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { askerOf, keyOf } from "../files/ask-git.js";
import type { Stamps } from "./stamps.js";
import { areCurrent, lineOf, Stamping, stampGitFolders } from "./stamps.js";

export interface KnownHead {
  name: string;
  key: string;
  stamps: Stamps;
}

function headStamps(root: string, markerMs: number): Stamps | undefined {
  const stamping = new Stamping(markerMs);
  const { own, common } = stampGitFolders(root, stamping);
  const head = lineOf(join(own, "HEAD")) ?? "";
  const branch = /^ref: (refs\/heads\/.+)$/.exec(head)?.[1];
  if (!branch) return /^[0-9a-f]+$/.test(head) ? stamping.stamps : undefined;
  const file = join(common, branch);
  // A branch can itself be another's name.
  if (stamping.add(file) && !/^[0-9a-f]+$/.test(lineOf(file) ?? "")) return undefined;
  stamping.add(join(common, "packed-refs"));
  for (const folder of new Set([own, common])) stamping.add(join(folder, "reftable", "tables.list"));
  return stamping.stamps;
}

/** Where a repository's HEAD is. Git is asked only if a file that says so has changed. */
export class Head {
  known: KnownHead | undefined;

  constructor(private readonly root: string) {}

  /** Such as "main at 1a2b3c4d". `markerMs` is a time that has come, by the file clock. */
  read(query: GitQuery | undefined, markerMs: number): Promise<string | undefined> {
    return this.#read(query, markerMs).catch(ignoring("reading HEAD"));
  }

  async #read(query: GitQuery | undefined, markerMs: number): Promise<string | undefined> {
    const { root, known } = this;
    if (!hasRepository(root)) return undefined;
    const key = keyOf(query);
    if (known?.key === key && (await areCurrent(known.stamps))) return known.name;
    const stamps = headStamps(root, markerMs);
    const answer = await askerOf(query)(root, ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"]);
    const [commit = "", ref = ""] = answer.toString().split("\n");
    const name = `${ref === "HEAD" ? "" : `${ref.replace(/^refs\/heads\//, "")} at `}${commit.slice(0, 8)}`;
    this.known = stamps && { name, key, stamps };
    return name;
  }
}
