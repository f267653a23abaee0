import { dirname, extname, join, relative } from "node:path";
import { CodeModeError, systemError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import type { Target } from "../../core/paths.js";
import { isInside } from "../../core/paths.js";
import { destinationOf, spelled } from "../../core/spelling.js";
import { some } from "../../core/text.js";
import type { Moved, ServerCall } from "./call.js";
import { uriOf } from "./documents.js";
import { Draft } from "./draft.js";
import type { Inquiry } from "./inquiry.js";
import { mayHaveServer, rust } from "./languages.js";
import { Tree } from "./tree.js";
import { choicesFor, useServer } from "./use.js";

const byHand = "Nothing was changed. Use fs.move, and mend the imports with code.replace or replace.";

function refuseDestination(from: Target, to: Target): void {
  // A new name that differs only in case leads to the file itself.
  if (lstatOrNothing(to.real) && spelled(to.real) === to.real)
    throw systemError("EEXIST", "The second argument is the new path itself, and must be free.");
  if (isInside(to.real, from.real)) throw new CodeModeError("EINVAL", "it cannot be moved into itself.");
}

/** The files that move, ignored ones included. `path` is `source` as the server knows it. */
async function filesOf({ workspace, signal }: ServerCall, source: Target, path: string): Promise<string[]> {
  const stat = workspace.stat(source);
  if (stat.isFile()) return [path];
  if (!stat.isDirectory()) return [];
  const { files } = await workspace.files.list({ folder: source, rules: "nowhere" }, signal);
  return files.sort().map((name) => join(path, name));
}

/** The file whose server is to mend the imports. */
async function leadingFile(call: ServerCall, tree: Tree, files: string[]): Promise<string> {
  const kinds = new Map(files.map((path) => [extname(path), path]));
  for (const path of kinds.values()) if ((await choicesFor(call, tree, path)).length > 0) return path;
  const code = files.find(mayHaveServer);
  if (code) return code;
  throw new CodeModeError("UNSUPPORTED", "it holds no code, so no language server knows what refers to it.", byHand);
}

function refuseUnable(inquiry: Inquiry, from: string, to: string): void {
  const { capabilities, choice } = inquiry.server;
  if (!capabilities.workspace?.fileOperations?.willRename) throw inquiry.unable("move files", byHand);
  // It answers such a move with no edits.
  if (choice.language === rust && dirname(from) !== dirname(to))
    throw inquiry.unable("move a module to another folder", byHand);
}

export async function move(
  { mentions }: { mentions: string[] },
  call: ServerCall,
  source: Target,
  located: Target,
): Promise<Moved> {
  const destination = destinationOf(source, located);
  const tree = new Tree(call.workspace);
  const from = tree.ownPathOf(source);
  const to = tree.ownPathOf(destination);
  const moved = await filesOf(call, source, from);
  refuseDestination(source, destination);

  const { draft, made, unserved } = await useServer(
    call,
    tree,
    await leadingFile(call, tree, moved),
    async (inquiry) => {
      refuseUnable(inquiry, from, to);
      await inquiry.open([...moved, ...mentions.map((file) => tree.absolute(file))]);
      const edits = await inquiry.edits("workspace/willRenameFiles", {
        files: [{ oldUri: uriOf(from), newUri: uriOf(to) }],
      });
      const draft = new Draft(inquiry);
      const unserved = moved.filter((path) => mayHaveServer(path) && !inquiry.server.serves(path));
      return {
        draft,
        unserved,
        made: (await draft.apply(edits)).filter(({ oldText, newText }) => oldText !== newText),
      };
    },
  );
  await draft.checkReadable(call);
  const changes = await draft.changes();
  await call.workspace.apply({ kind: "files", ...changes, move: { from: source, to: destination } }, call);

  const shownAfter = (path: string): string => tree.shown(isInside(path, from) ? join(to, relative(from, path)) : path);
  if (unserved.length > 0) call.note(`code.move mended no imports in or of ${some(unserved.map(shownAfter))}.`);
  const mended = new Map<string, number[]>(draft.paths.map((path) => [shownAfter(path), []]));
  for (const { path, start } of made)
    mended.get(shownAfter(path))?.push((await draft.document(path)).positionAt(start).line + 1);
  const files = [...new Set([...moved.map(shownAfter), ...mended.keys()])].sort();
  return { files, occurrences: made.length, mended: [...mended] };
}
