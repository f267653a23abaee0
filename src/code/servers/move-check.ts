// A server cannot be shown a file in a folder that does not exist. So a move is made, checked, and taken back if need be.
import { dirname } from "node:path";
import { without } from "../../core/counts.js";
import { digest } from "../../core/encoding.js";
import type { Target } from "../../core/paths.js";
import { isInside } from "../../core/paths.js";
import type { FileChange } from "../../workspace/workspace.js";
import { pathAfter, type Relocation } from "../moves/mend.js";
import type { ServerCall } from "./call.js";
import type { Draft } from "./draft.js";
import type { Inquiry } from "./inquiry.js";
import type { Tree } from "./tree.js";
import { errorsByFile } from "./unresolved.js";

interface FileError {
  line: number;
  message: string;
}

interface FileErrors {
  isInProject: boolean;
  errors: FileError[];
}

/** By each file's path before the move. */
export type Errors = Map<string, FileErrors>;

/** `pathNow` says where each of `files` is at present. */
export async function errorsOf(inquiry: Inquiry, files: string[], pathNow: (path: string) => string): Promise<Errors> {
  const { server, signal } = inquiry;
  await inquiry.open(files.map(pathNow));
  const found: Errors = new Map();
  const opened = files.map(pathNow).filter((path) => server.documents.sourceOf(path));
  const byFile = await errorsByFile(inquiry, opened);
  for (const file of files) {
    const path = pathNow(file);
    const diagnostics = byFile.get(path);
    if (!diagnostics) continue;
    const { settingsFileOf } = server.dialect;
    const isInProject = !settingsFileOf || (await settingsFileOf(server.connection, path, signal)) !== undefined;
    const errors = diagnostics.map(({ range, message }) => ({ line: range.start.line + 1, message: String(message) }));
    found.set(file, { isInProject, errors });
  }
  return found;
}

/** The first error that is new. A message may name a path, so errors are told apart by their lines. */
export function newError(before: Errors, after: Errors): (FileError & { path: string }) | undefined {
  const linesOf = ({ errors }: FileErrors): string[] => errors.map(({ line }) => String(line));
  for (const [path, now] of after) {
    const earlier = before.get(path);
    // Outside its tsconfig.json, a file is checked under defaults that the project never uses.
    if (!earlier || (earlier.isInProject && !now.isInProject)) continue;
    const [line] = without(linesOf(now), linesOf(earlier));
    const error = now.errors.findLast((each) => String(each.line) === line);
    if (error) return { path, ...error };
  }
  return undefined;
}

/** Makes the move with the draft's edits, and returns the function that takes all of it back. */
export async function makeMove(
  call: ServerCall,
  tree: Tree,
  move: Relocation,
  draft: Draft,
  targets: { from: Target; to: Target },
): Promise<() => Promise<void>> {
  const { workspace } = call;
  const changes = await draft.changes();
  const oldBytes: Buffer[] = [];
  for (const path of draft.paths) oldBytes.push(await tree.read(path));
  const { firstFolder } = await workspace.apply({ kind: "files", isComputed: true, ...changes, move: targets }, call);

  return async () => {
    const files: FileChange[] = [];
    let size = 0;
    for (const [index, path] of draft.paths.entries()) {
      const written = changes.data.subarray(...(changes.files[index]?.slice ?? []));
      const end = size + (oldBytes[index] as Buffer).length;
      files.push({ path: tree.shown(pathAfter(move, path)), expect: digest(written), slice: [size, end] });
      size = end;
    }
    const back = { from: targets.to, to: targets.from };
    await workspace.apply({ kind: "files", files, data: Buffer.concat(oldBytes), move: back }, call);
    for (const folder of tree.foldersFrom(dirname(move.to))) {
      const target = workspace.layout.locate(folder, "change", false);
      if (!firstFolder || !isInside(target.real, firstFolder)) break;
      await workspace.apply({ kind: "remove", target, only: "empty folder" }, call);
    }
  };
}
