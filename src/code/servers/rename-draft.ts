// Drafts a whole rename. TypeScript stops wherever an alias can keep the old name, so each alias is renamed in a further round.
import type * as lsp from "vscode-languageserver-protocol";
import { CodeModeError } from "../../core/errors.js";
import { uriOf } from "./documents.js";
import type { MadeEdit } from "./draft.js";
import { Draft } from "./draft.js";
import type { Edits, FilePosition, Inquiry } from "./inquiry.js";
import { servedLanguageOf, typescript } from "./languages.js";

export interface NamePosition extends FilePosition {
  name: string;
  isMember: boolean;
}

export interface Renaming {
  draft: Draft;
  /** Where the declaration's name is in the draft. */
  declaration: FilePosition;
  /** Each place that the old name stood in. A rename moves no line, but the columns are those of its own round. */
  places: FilePosition[];
}

/** Both names side by side, as in `export { fetchUser as loadUser }`. */
interface Alias {
  path: string;
  range: lsp.Range;
  oldNameAt: lsp.Position;
}

const mostRounds = 50;

/** Whether `offset` is directly inside the braces of `module.exports = { … }`. */
function isInModuleExports(text: string, offset: number): boolean {
  let depth = 0;
  let at = offset;
  while (depth >= 0 && at-- > 0) {
    if (text[at] === "}") depth++;
    if (text[at] === "{") depth--;
  }
  return /\b(module\.exports|export)\s*=\s*$/.test(text.slice(Math.max(0, at - 100), Math.max(0, at)));
}

/** Finds the aliases that the edits made in imports and exports. Any other shorthand property keeps its key, since that is data. */
async function aliasesAmong(
  made: MadeEdit[],
  draft: Draft,
  { name, isMember }: NamePosition,
  newName: string,
): Promise<Alias[]> {
  const aliases: Alias[] = [];
  for (const { path, start, newText } of made) {
    if (newText === newName || isMember || servedLanguageOf(path) !== typescript) continue;
    const document = await draft.document(path);
    const isExportedKey = newText === `${name}: ${newName}` && isInModuleExports(document.getText(), start);
    const endsInOldName = newText === `${newName} as ${name}` || newText === `${newName}: ${name}`;
    if (!isExportedKey && !endsInOldName) continue;
    const end = start + newText.length;
    const range = { start: document.positionAt(start), end: document.positionAt(end) };
    aliases.push({ path, range, oldNameAt: document.positionAt(isExportedKey ? start : end - name.length) });
  }
  return aliases;
}

const renameAt = (inquiry: Inquiry, { path, position }: FilePosition, newName: string): Promise<Edits> =>
  inquiry.edits("textDocument/rename", { textDocument: { uri: uriOf(path) }, position, newName });

const contains = ({ start, end }: lsp.Range, { line, character }: lsp.Position): boolean =>
  line === start.line && character >= start.character && character < end.character;

/** The edits that rename what each alias stands for, and leave the new name alone in its place. */
async function withoutAliases(inquiry: Inquiry, aliases: Alias[], newName: string): Promise<Edits> {
  const all: Edits = new Map();
  const add = (path: string, edits: lsp.TextEdit[]): void => void all.set(path, [...(all.get(path) ?? []), ...edits]);
  for (const { path, range, oldNameAt } of aliases) {
    add(path, [{ range, newText: newName }]);
    for (const [file, edits] of await renameAt(inquiry, { path, position: oldNameAt }, newName)) {
      const here = aliases.filter((alias) => alias.path === file);
      const outsideAliases = edits.filter((edit) => !here.some((alias) => contains(alias.range, edit.range.start)));
      add(file, outsideAliases);
    }
  }
  return all;
}

/** Where `offset` is once the edits of its file have been made. */
function shifted(offset: number, made: MadeEdit[]): number {
  const last = made.findLast(({ oldStart }) => oldStart < offset);
  return last ? offset + (last.start + last.newText.length) - (last.oldStart + last.oldText.length) : offset;
}

/** The server must have the files as they are on disk. */
export async function draftRename(inquiry: Inquiry, named: NamePosition, newName: string): Promise<Renaming> {
  const draft = new Draft(inquiry);
  const places: FilePosition[] = [];
  let offset = (await draft.document(named.path)).offsetAt(named.position);
  let edits = await renameAt(inquiry, named, newName);
  for (let round = 0; round < mostRounds; round++) {
    const made = await draft.apply(edits);
    const inOwnFile = made.filter(({ path }) => path === named.path);
    offset = shifted(offset, inOwnFile);
    for (const { path, start, oldText } of made) {
      const isCollapsedAlias = round > 0 && oldText !== named.name;
      if (!isCollapsedAlias) places.push({ path, position: (await draft.document(path)).positionAt(start) });
    }
    const aliases = await aliasesAmong(made, draft, named, newName);
    if (aliases.length === 0) {
      const position = (await draft.document(named.path)).positionAt(offset);
      return { draft, places, declaration: { path: named.path, position } };
    }
    draft.show();
    edits = await withoutAliases(inquiry, aliases, newName);
  }
  throw new CodeModeError("LIMIT", `it is exported through more than ${mostRounds} modules in a row.`);
}

/** A name that nobody uses. It starts like `name`, since the first character decides visibility in Go and Python. */
export const unusedName = (name: string): string => `${name}Zq7x0`;
