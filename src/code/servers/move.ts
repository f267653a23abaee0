import { dirname, extname, join } from "node:path";
import { CodeModeError, invalid, systemError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import type { Target } from "../../core/paths.js";
import { isInside } from "../../core/paths.js";
import { destinationOf, spelled } from "../../core/spelling.js";
import { oneLine, some } from "../../core/text.js";
import { pathAfter, type Relocation } from "../moves/mend.js";
import { mayImport } from "../moves/traces.js";
import type { Line } from "../remaining.js";
import type { Moved, ServerCall } from "./call.js";
import { uriOf } from "./documents.js";
import { Draft } from "./draft.js";
import type { Inquiry } from "./inquiry.js";
import { mayHaveServer, python, rust, servedLanguageOf, typescript } from "./languages.js";
import { type Errors, errorsOf, makeMove, newError } from "./move-check.js";
import { isScriptFile, mendPaths, relocationIn } from "./move-paths.js";
import { Tree } from "./tree.js";
import { choicesFor, useServer } from "./use.js";

const byHand = "This call changed nothing. Use fs.move, and mend the imports with code.replace or replace.";

function pythonMoveError(): CodeModeError {
  const message = "Python's language server cannot move files. Use fs.move, then mend the imports.";
  const hint = `This call changed nothing. grep for the module's name: "import a.b", "from a import b", "from .b import c" and strings may have it. Mend the moved file's own relative imports too, then check with code.diagnostics.`;
  return new CodeModeError("UNSUPPORTED", message, hint);
}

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

/** The file whose server is to mend the imports. For a stylesheet or an image, that is a script that mentions it. */
async function leadingFile(call: ServerCall, tree: Tree, files: string[], mentions: string[]): Promise<string> {
  const kinds = new Map(files.map((path) => [extname(path), path]));
  for (const path of kinds.values()) if ((await choicesFor(call, tree, path)).length > 0) return path;
  const code = files.find(mayHaveServer) ?? mentions.find(isScriptFile);
  // Installing pyright would be of no use here.
  if (code && servedLanguageOf(code) === python) throw pythonMoveError();
  if (code) return code;
  throw new CodeModeError("UNSUPPORTED", "it holds no code, so no language server knows what refers to it.", byHand);
}

function refuseUnable(inquiry: Inquiry, from: string, to: string): void {
  const { capabilities, choice } = inquiry.server;
  if (!capabilities.workspace?.fileOperations?.willRename)
    throw choice.language === python ? pythonMoveError() : inquiry.unable("move files", byHand);
  // It answers such a move with no edits.
  if (choice.language === rust && dirname(from) !== dirname(to))
    throw inquiry.unable("move a module to another folder", byHand);
}

const mostChecked = 200;

/** The files whose errors are compared: those that move, those that change, and those that may have been missed. */
function filesToCheck(
  { server }: Inquiry,
  { from }: Relocation,
  moved: string[],
  draft: Draft,
  mentions: string[],
): string[] {
  // Other servers cannot move, or report errors late.
  if (server.choice.language !== typescript) return [];
  const anImport = mayImport(from);
  const importers = mentions.filter((path) => anImport.test(server.documents.sourceOf(path)?.text ?? ""));
  const changed = new Set(draft.paths);
  const missed = importers.filter((path) => !changed.has(path));
  return [...new Set([...moved, ...missed, ...changed])].filter((path) => server.serves(path)).slice(0, mostChecked);
}

async function plan(inquiry: Inquiry, move: Relocation, moved: string[], mentions: string[]) {
  const { from, to } = move;
  refuseUnable(inquiry, from, to);
  const files = [...new Set([...moved, ...mentions])];
  await inquiry.open(files);
  const edits = await inquiry.edits("workspace/willRenameFiles", {
    files: [{ oldUri: uriOf(from), newUri: uriOf(to) }],
  });
  const doubts = await mendPaths(inquiry, move, files, edits);
  const draft = new Draft(inquiry);
  const made = (await draft.apply(edits)).filter(({ oldText, newText }) => oldText !== newText);
  const errors = await errorsOf(inquiry, filesToCheck(inquiry, move, moved, draft, mentions), (path) => path);
  const unserved = moved.filter((path) => mayHaveServer(path) && !inquiry.server.serves(path));
  return { draft, made, doubts, errors, unserved };
}

async function mayQuote({ access }: ServerCall, tree: Tree, path: string): Promise<boolean> {
  const { real } = tree.locate(path);
  await access.reviewReads([real]);
  return access.mayRead(real);
}

/** Call it once the move is made. */
async function refuseNewError(
  call: ServerCall,
  tree: Tree,
  leader: string,
  move: Relocation,
  before: Errors,
): Promise<void> {
  if (before.size === 0) return;
  const after = await useServer(call, tree, leader, (inquiry) =>
    errorsOf(inquiry, [...before.keys()], (path) => pathAfter(move, path)),
  );
  const error = newError(before, after);
  if (!error) return;
  const { path, line, message } = error;
  const place = ` at ${tree.shown(pathAfter(move, path))}:${line}: ${oneLine(message, 200)}`;
  throw invalid(`it would cause an error${(await mayQuote(call, tree, path)) ? place : "."}`, byHand);
}

export async function move(
  input: { mentions: string[] },
  call: ServerCall,
  source: Target,
  located: Target,
): Promise<Moved> {
  const destination = destinationOf(source, located);
  const tree = new Tree(call.workspace);
  const move = relocationIn(tree, tree.ownPathOf(source), tree.ownPathOf(destination));
  const moved = await filesOf(call, source, move.from);
  const isFolder = call.workspace.stat(source).isDirectory();
  refuseDestination(source, destination);

  const mentions = input.mentions.map((file) => tree.absolute(file));
  const leader = await leadingFile(call, tree, moved, mentions);
  const planned = await useServer(call, tree, leader, (inquiry) => plan(inquiry, move, moved, mentions));
  const { draft, made, errors, unserved } = planned;
  await draft.checkReadable(call);
  const takeBack = await makeMove(call, tree, move, draft, { from: source, to: destination });
  try {
    await refuseNewError(call, tree, leader, move, errors);
  } catch (error) {
    await takeBack();
    throw error;
  }

  const shownAfter = (path: string): string => tree.shown(pathAfter(move, path));
  if (unserved.length > 0)
    call.note(`code.move mended no imports by an alias or a name in or of ${some(unserved.map(shownAfter))}.`);
  const mended = new Map<string, number[]>(draft.paths.map((path) => [shownAfter(path), []]));
  for (const { path, start } of made)
    mended.get(shownAfter(path))?.push((await draft.document(path)).positionAt(start).line + 1);
  const doubts: Line[] = [];
  for (const { path, line, content } of planned.doubts)
    doubts.push({ file: shownAfter(path), line, content: (await mayQuote(call, tree, path)) ? content : "" });
  const files = [...new Set([...moved.map(shownAfter), ...mended.keys()])].sort();
  return { files, occurrences: made.length, mended: [...mended], doubts, isFolder };
}
