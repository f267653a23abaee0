// The edits of a move that a server does not make: to the relative paths that are not imports of code.
import { dirname, join } from "node:path";
import type * as lsp from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";
import { hasCode } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { isInside, relativeTo } from "../../core/paths.js";
import { yieldIfDue } from "../../core/queues.js";
import { isTextWithPaths, type Literals, literalAt, literalsOfText } from "../moves/literals.js";
import { mendingOf, pathAfter, type Relocation } from "../moves/mend.js";
import { literalsOfScript } from "../moves/script-literals.js";
import type { Edits, Inquiry } from "./inquiry.js";
import { servedLanguageOf, typescript } from "./languages.js";
import type { Tree } from "./tree.js";

/** A line that the move may have broken. `path` is its file's old one. */
export interface Doubt {
  path: string;
  line: number;
  content: string;
}

export const isScriptFile = (path: string): boolean => servedLanguageOf(path) === typescript;

export function relocationIn(tree: Tree, from: string, to: string): Relocation {
  return {
    from,
    to,
    kindOf(path) {
      if (!isInside(path, tree.root)) return undefined;
      const stat = lstatOrNothing(join(tree.realRoot, relativeTo(tree.root, path)));
      return stat && (stat.isDirectory() ? "folder" : "file");
    },
    workingFolders(folder) {
      const packages = tree.foldersFrom(folder).filter((each) => tree.has(join(each, "package.json")));
      return [...packages, tree.place.cwd, tree.root];
    },
  };
}

function literalsOf(path: string, text: string): Literals {
  if (!isScriptFile(path)) return literalsOfText(path, text);
  const parsed = literalsOfScript(path, text);
  if (parsed) return parsed;
  const quoted = [...text.matchAll(/(?<=["'`])\.\.?\/[^"'`\n]*/g)];
  return { paths: quoted.flatMap((match) => literalAt(match.index, match[0], "unknown", true)), ownFolderUses: [] };
}

function mendFile(
  move: Relocation,
  path: string,
  text: string,
  ofServer: lsp.TextEdit[],
): { edits: lsp.TextEdit[]; doubts: Doubt[] } {
  const document = TextDocument.create(path, "", 0, text);
  const edited = ofServer.map(({ range }) => [document.offsetAt(range.start), document.offsetAt(range.end)] as const);
  const { paths, ownFolderUses } = literalsOf(path, text);
  const edits: lsp.TextEdit[] = [];
  const doubted = dirname(pathAfter(move, path)) === dirname(path) ? [] : ownFolderUses;
  for (const literal of paths) {
    const { start, end, separator = "/" } = literal;
    if (edited.some(([from, to]) => from <= end && start <= to)) continue;
    const mending = mendingOf(move, path, literal);
    if (!mending) continue;
    // A quote or a backslash in the new path would have to be escaped, and each format does that in its own way.
    if (!mending.isSure || /["'`\\]/.test(mending.text)) {
      doubted.push(start);
      continue;
    }
    const range = { start: document.positionAt(start), end: document.positionAt(end) };
    edits.push({ range, newText: mending.text.replaceAll("/", separator) });
  }
  const doubts = doubted.map((offset) => {
    const { line } = document.positionAt(offset);
    const content = document.getText({ start: { line, character: 0 }, end: { line: line + 1, character: 0 } });
    return { path, line: line + 1, content: content.trimEnd() };
  });
  return { edits, doubts };
}

/** Adds to the server's `edits` those for the other paths in `files`, and returns the lines that it is not sure of. */
export async function mendPaths(inquiry: Inquiry, move: Relocation, files: string[], edits: Edits): Promise<Doubt[]> {
  const doubts: Doubt[][] = [];
  for (const path of files) {
    if (!inquiry.tree.owns(path) || !(isScriptFile(path) || isTextWithPaths(path))) continue;
    inquiry.signal.throwIfAborted();
    // What leads to the old place from a file that is too large, or is not text, shows up in `remaining`.
    const source = await inquiry
      .source(path)
      .catch((error) => (hasCode(error, "LIMIT", "EILSEQ") ? undefined : Promise.reject(error)));
    if (!source) continue;
    const ofServer = edits.get(path) ?? [];
    const own = mendFile(move, path, source.text, ofServer);
    if (own.edits.length > 0) edits.set(path, [...ofServer, ...own.edits]);
    doubts.push(own.doubts);
    await yieldIfDue();
  }
  return doubts.flat();
}
