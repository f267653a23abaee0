// The project's `.env` files, and the secrets in them.

import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { decode, encodingOf } from "../../core/encoding.js";
import { stampOf, unlessUnreachable } from "../../core/files.js";
import { inSlices } from "../../core/queues.js";
import { type Secret, secretsIn } from "../../core/secrets.js";
import { attempt } from "../../core/trace.js";
import { isRebuildable } from "../../workspace/files/rebuildable.js";

const envName = /\.env(rc)?($|[._-])/i;
/** The nearest to the root are searched, so that a project as large as a home folder does not slow every run. */
const mostFolders = 20_000;
const largestFile = 1024 * 1024;
/** A second change within one tick of the file system's clock leaves the stamp as it was. */
const tickMs = 50;

interface Folder {
  stamp: string | undefined;
  folders: string[];
  envFiles: string[];
}

const statOf = (path: string): Stats | undefined => unlessUnreachable(() => statSync(path, { throwIfNoEntry: false }));
const settledStamp = (stat: Stats): string | undefined =>
  Date.now() - stat.ctimeMs > tickMs ? stampOf(stat) : undefined;

/** Every value that the text shows, also one that is commented out, or that a later line sets again. */
function entriesIn(text: string): [name: string, value: string][] {
  // To a shell and to Docker, unlike to the parser, a # within a word starts no comment.
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^[\s#]+/, "").replace(/(?<=[^\s"'])#/g, "\0"));
  const written = [text, ...lines]
    .flatMap((part) => Object.entries(parse(part)))
    .map(([name, value]): [string, string] => [name, value.replaceAll("\0", "#")]);
  const unescaped = written.map(([name, value]): [string, string] => [name, value.replace(/\\(["\\$])/g, "$1")]);
  // By itself, the first of a value's several lines still has its quote.
  return [...written, ...unescaped].filter(([, value]) => !/^["'`]/.test(value));
}

function secretsInFile(path: string): Secret[] {
  const data = readFileSync(path);
  return entriesIn(decode(data, encodingOf(data))).flatMap(([name, value]) => secretsIn(name, value));
}

export class EnvFiles {
  /** By file, and then by value. A value stays after its file has lost it, since a diff or `state` may still hold it. */
  readonly secrets = new Map<string, Map<string, Secret>>();
  #folders = new Map<string, Folder>();
  readonly #fileStamps = new Map<string, string | undefined>();

  constructor(private readonly worktree: string) {}

  /** Reads again only the folders and the files that have changed. */
  async refresh(): Promise<void> {
    const folders = new Map<string, Folder>();
    const paths = [this.worktree];
    await inSlices(paths, (path) => {
      const folder = folders.size < mostFolders && attempt("looking for .env files", () => this.#folderAt(path));
      if (!folder) return;
      folders.set(path, folder);
      for (const inner of folder.folders) paths.push(inner);
      for (const file of folder.envFiles) attempt("reading a .env file", () => this.#read(file));
    });
    this.#folders = folders;
  }

  #folderAt(path: string): Folder | undefined {
    const stat = statOf(path);
    if (!stat) return undefined;
    const known = this.#folders.get(path);
    if (known?.stamp === stampOf(stat)) return known;
    const folder: Folder = { stamp: settledStamp(stat), folders: [], envFiles: [] };
    if (path !== this.worktree && isRebuildable(path, false)) return folder;
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      if (entry.name === ".git") continue;
      if (entry.isDirectory()) folder.folders.push(join(path, entry.name));
      else if (envName.test(entry.name)) folder.envFiles.push(join(path, entry.name));
    }
    return folder;
  }

  #read(path: string): void {
    const stat = statOf(path);
    // A password manager may serve the file through a pipe, which must not be opened.
    if (!stat?.isFile() || stat.size > largestFile || this.#fileStamps.get(path) === stampOf(stat)) return;
    const known = this.secrets.get(path) ?? new Map<string, Secret>();
    for (const secret of secretsInFile(path)) if (!known.has(secret.value)) known.set(secret.value, secret);
    this.secrets.set(path, known);
    this.#fileStamps.set(path, settledStamp(stat));
  }
}
