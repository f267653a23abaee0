import { dirname, extname } from "node:path";
import type * as lsp from "vscode-languageserver-protocol";
import { CodeModeError } from "../../core/errors.js";
import { mapInSlices, yieldIfDue } from "../../core/queues.js";
import { clip, count, some } from "../../core/text.js";
import type { Diagnostic } from "../types.js";
import type { DiagnosticsRequest, ServerCall } from "./call.js";
import type { ServerChoice } from "./find.js";
import { noServerError } from "./find.js";
import type { Inquiry } from "./inquiry.js";
import { mayHaveServer, python, servedLanguageOf } from "./languages.js";
import { Tree } from "./tree.js";
import { errorsByFile } from "./unresolved.js";
import { choicesFor, identityOf, useServer } from "./use.js";

const mostFiles = 2_000;
const longestMessage = 1_000;

/** The files that were not checked, by the reason. */
class Skipped extends Map<string, string[]> {
  add(reason: string, path: string): void {
    if (!this.has(reason)) this.set(reason, []);
    this.get(reason)?.push(path);
  }
}

/** Groups the files by their server. Those that have none are under "". */
async function byServer(
  call: ServerCall,
  tree: Tree,
  paths: string[],
  mayInstall: boolean,
): Promise<Map<string, string[]>> {
  const ofKind = new Map<string, ServerChoice | undefined>();
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const kind = `${dirname(path)}/*${extname(path)}`;
    if (!ofKind.has(kind)) ofKind.set(kind, (await choicesFor(call, tree, path, mayInstall))[0]);
    const choice = ofKind.get(kind);
    const key = choice ? identityOf(choice) : "";
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(path);
    await yieldIfDue();
  }
  return groups;
}

/** Finds the tsconfig.json files that include `paths`, and the paths that none includes. */
async function settingsOf(
  { server, signal }: Inquiry,
  paths: string[],
): Promise<{ files: Set<string>; outside: Set<string> }> {
  const { settingsFileOf } = server.dialect;
  const files = new Set<string>();
  const outside = new Set<string>();
  for (const path of paths) {
    const file = await settingsFileOf?.(server.connection, path, signal);
    if (file) files.add(file);
    else outside.add(path);
  }
  // Beside a tsconfig.json, those would be checked under the wrong settings. Without any, none is left out.
  if (files.size === 0) outside.clear();
  return { files, outside };
}

function shown(file: string, { range, message, code }: lsp.Diagnostic): Diagnostic {
  const diagnostic: Diagnostic = {
    file,
    line: range.start.line + 1,
    column: range.start.character + 1,
    severity: "error",
    message: clip(String(message), longestMessage),
  };
  return code === undefined || code === null ? diagnostic : { ...diagnostic, code };
}

/** What one call has found so far. */
interface Report {
  found: Diagnostic[];
  checked: number;
  skipped: Skipped;
}

async function check(
  call: ServerCall,
  inquiry: Inquiry,
  paths: string[],
  named: Set<string>,
  report: Report,
): Promise<void> {
  const { server, tree, signal } = inquiry;
  const { found, skipped } = report;
  if (server.dialect.blindSpot) call.note(server.dialect.blindSpot);
  await inquiry.open(paths);
  for (const path of paths) if (named.has(path)) await inquiry.source(path);
  const opened = paths.filter((path) => server.documents.sourceOf(path));
  for (const path of paths) if (!server.documents.sourceOf(path)) skipped.add("too large", path);
  const { files, outside } = await settingsOf(
    inquiry,
    opened.filter((path) => !named.has(path)),
  );
  for (const path of outside) skipped.add("in no tsconfig.json; name one to check it", path);
  const inside = opened.filter((path) => !outside.has(path));
  for (const [path, errors] of await errorsByFile(inquiry, inside))
    for (const error of errors) found.push(shown(tree.shown(path), error));
  report.checked += inside.length;
  const settingsFiles = [...files].filter((path) => tree.owns(path));
  for (const path of await readablePaths(call, tree, settingsFiles, skipped))
    for (const error of await server.errorsInSettings(path, signal)) found.push(shown(tree.shown(path), error));
}

/** Of the files that the script did not name, keeps those that may be read without a prompt. */
async function readablePaths(
  { access, signal }: ServerCall,
  tree: Tree,
  files: string[],
  skipped: Skipped,
): Promise<string[]> {
  const targets = await mapInSlices(files, (file) => tree.locate(file), signal);
  await access.reviewReads(targets.map(({ real }) => real));
  const paths = await mapInSlices(targets, (target) => {
    if (access.mayRead(target.real)) return [tree.ownPathOf(target)];
    skipped.add("the read rules withhold them", tree.pathOf(target));
    return [];
  });
  return paths.flat();
}

/** Asks for permission to read the files that the script named. */
async function namedPaths({ access, signal }: ServerCall, tree: Tree, files: string[]): Promise<Set<string>> {
  const targets = await mapInSlices(files, (file) => tree.locate(file), signal);
  const paths = new Set(targets.map((target) => tree.ownPathOf(target)));
  await access.read(targets);
  return paths;
}

/** A stray Python script in a folder of other code is no reason to install a server. */
function isAimedAtPython(named: string[], listed: string[]): boolean {
  const isPython = (path: string): boolean => servedLanguageOf(path) === python;
  const code = listed.filter(mayHaveServer);
  return named.some(isPython) || (code.length > 0 && code.every(isPython));
}

export async function diagnostics(input: DiagnosticsRequest, call: ServerCall): Promise<Diagnostic[]> {
  const tree = new Tree(call.workspace);
  const skipped = new Skipped();
  const named = await namedPaths(call, tree, input.named);
  const listed = input.listed.map((file) => tree.absolute(file));
  const mayInstall = isAimedAtPython([...named], input.isWhole ? [] : listed);
  const groups = await byServer(call, tree, [...new Set([...named, ...listed])], mayInstall);
  const unserved = (groups.get("") ?? []).filter((path) => named.has(path) || mayHaveServer(path));
  groups.delete("");
  const needed = unserved.find((path) => named.has(path) || groups.size === 0);
  if (needed) throw noServerError(needed);
  if (groups.size === 0)
    throw new CodeModeError("NO_MATCH", "there is no code to check.", "Name a file or a folder that has some.");
  for (const path of unserved) skipped.add(noServerError(path).message.replace(/\.$/, ""), path);

  const report: Report = { found: [], checked: 0, skipped };
  for (const group of groups.values()) {
    const others = await readablePaths(
      call,
      tree,
      group.filter((path) => !named.has(path)),
      skipped,
    );
    const paths = [...group.filter((path) => named.has(path)), ...others];
    for (const path of paths.splice(mostFiles)) skipped.add(`past the limit of ${mostFiles}; name their folders`, path);
    if (!paths[0]) continue;
    await useServer(call, tree, paths[0], (inquiry) => check(call, inquiry, paths, named, report), mayInstall);
  }
  const { found, checked } = report;
  // Of files that were all named, the empty list says as much.
  if (found.length === 0 && (listed.length > 0 || skipped.size > 0))
    call.note(`code.diagnostics checked ${count(checked, "file")} and found no error.`);
  for (const [reason, paths] of skipped) {
    const names = paths.map((path) => tree.shown(path));
    call.note(`code.diagnostics did not check ${count(paths.length, "file")} (${reason}): ${some(names, 3)}.`);
  }
  return found.sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line);
}
