// Drafts a whole rename. TypeScript stops wherever an alias can keep the old name, so each alias is renamed in a further round.

import type * as lsp from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";
import { CodeModeError } from "../../core/errors.js";
import { wholeWord } from "../../core/text.js";
import { uriOf } from "./documents.js";
import type { MadeEdit } from "./draft.js";
import { Draft } from "./draft.js";
import type { Edits, FilePosition, Inquiry } from "./inquiry.js";
import { addEdits, keyOf } from "./inquiry.js";
import { servedLanguageOf, typescript } from "./languages.js";
import type { OwnEdit, Plan } from "./rename-plan.js";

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
  /** The keys of the places that were edited, as they are on disk. */
  origins: Set<string>;
  /** The modules that re-export the name by an alias. */
  reexporters: Set<string>;
}

/** Both names side by side, as in `export { fetchUser as loadUser }`. */
interface Alias {
  path: string;
  range: lsp.Range;
  oldNameAt: lsp.Position;
  isExport: boolean;
}

const mostRounds = 50;

/** Whether `offset` is directly inside the braces of `module.exports = { … }`. */
export function isInModuleExports(text: string, offset: number): boolean {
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
    const oldNameAt = document.positionAt(isExportedKey ? start : end - name.length);
    const isImport = /\bimport\b[\w$\s,]*\{[^{}]*$/.test(document.getText().slice(Math.max(0, start - 2_000), start));
    aliases.push({ path, range, oldNameAt, isExport: isExportedKey || (newText.includes(" as ") && !isImport) });
  }
  return aliases;
}

export async function renameAt(inquiry: Inquiry, { path, position }: FilePosition, newName: string): Promise<Edits> {
  const edits = await inquiry.edits("textDocument/rename", { textDocument: { uri: uriOf(path) }, position, newName });
  if (servedLanguageOf(path) !== typescript) return edits;
  // For `exports.other = new Name()`, TypeScript renames the importers of `other` too. Only the name itself may change.
  const documentOf = (file: string): TextDocument =>
    TextDocument.create(file, "", 0, inquiry.server.documents.textOf(file) ?? "");
  const rest = documentOf(path).getText({ start: position, end: { line: position.line + 1, character: 0 } });
  const [name = ""] = /^#?[\p{ID_Continue}$]+/u.exec(rest) ?? [];
  for (const [file, list] of edits) {
    if (!inquiry.server.serves(file)) continue;
    const document = documentOf(file);
    edits.set(
      file,
      list.filter(({ range }) => wholeWord(name).test(document.getText(range))),
    );
  }
  return edits;
}

const contains = ({ start, end }: lsp.Range, { line, character }: lsp.Position): boolean =>
  line === start.line && character >= start.character && character < end.character;

/** The edits that rename what each alias stands for, and leave the new name alone in its place. */
async function withoutAliases(inquiry: Inquiry, aliases: Alias[], newName: string): Promise<Edits> {
  const all: Edits = new Map();
  for (const { path, range, oldNameAt } of aliases) {
    addEdits(all, path, [{ range, newText: newName }]);
    for (const [file, edits] of await renameAt(inquiry, { path, position: oldNameAt }, newName)) {
      const here = aliases.filter((alias) => alias.path === file);
      const outsideAliases = edits.filter((edit) => !here.some((alias) => contains(alias.range, edit.range.start)));
      addEdits(all, file, outsideAliases);
    }
  }
  return all;
}

/** Where `offset` is once the edits of its file have been made. */
function shifted(offset: number, made: MadeEdit[]): number {
  const last = made.findLast(({ oldStart }) => oldStart < offset);
  return last ? offset + (last.start + last.newText.length) - (last.oldStart + last.oldText.length) : offset;
}

/** Where `offset` was before the edits of its file. An offset inside an edit goes to the edit's start. */
function unshifted(offset: number, made: MadeEdit[]): number {
  const last = made.findLast(({ start }) => start <= offset);
  if (!last) return offset;
  const past = offset - (last.start + last.newText.length);
  return past < 0 ? last.oldStart : last.oldStart + last.oldText.length + past;
}

function editsFrom(own: OwnEdit[], name: string, newName: string): Edits {
  const edits: Edits = new Map();
  for (const { path, position, textFor, isInsertion } of own) {
    const end = { line: position.line, character: position.character + (isInsertion ? 0 : name.length) };
    const newText = textFor(newName);
    if (newText !== name) addEdits(edits, path, [{ range: { start: position, end }, newText }]);
  }
  return edits;
}

/** Without a plan, the server renames from the declaration alone. It must have the files as they are on disk. */
export async function draftRename(
  inquiry: Inquiry,
  named: NamePosition,
  newName: string,
  plan?: Plan,
): Promise<Renaming> {
  const { seeds = [named], edits: own = [], hidden = [], keepsExports = false } = plan ?? {};
  const draft = new Draft(inquiry);
  const onDisk = new Draft(inquiry);
  const renaming = { draft, places: [] as FilePosition[], origins: new Set<string>(), reexporters: new Set<string>() };
  /** By file, the edits of each round. */
  const history = new Map<string, MadeEdit[][]>();
  async function apply(edits: Edits): Promise<MadeEdit[]> {
    const made: MadeEdit[][] = [];
    for (const [path, list] of edits) {
      const inFile = await draft.apply(new Map([[path, list]]));
      history.set(path, [...(history.get(path) ?? []), inFile]);
      made.push(inFile);
    }
    return made.flat();
  }

  function show(): void {
    const { documents } = inquiry.server;
    draft.show();
    for (const { path, statement, shownAs } of hidden) {
      const text = documents.textOf(path) ?? "";
      documents.pretend(path, text.split(statement).join(shownAs));
    }
  }

  show();
  let edits = editsFrom(own, named.name, newName);
  for (const seed of seeds)
    for (const [path, list] of await renameAt(inquiry, seed, newName)) addEdits(edits, path, list);
  for (let round = 0; round < mostRounds; round++) {
    const made = await apply(edits);
    for (const { path, start, oldText } of made) {
      const origin = (history.get(path) ?? []).reduceRight(unshifted, start);
      renaming.origins.add(keyOf({ path, position: (await onDisk.document(path)).positionAt(origin) }));
      const isCollapsedAlias = round > 0 && oldText !== named.name;
      if (!isCollapsedAlias) renaming.places.push({ path, position: (await draft.document(path)).positionAt(start) });
    }
    const aliases: Alias[] = [];
    for (const alias of await aliasesAmong(made, draft, named, newName)) {
      const isReexport = alias.isExport && !seeds.some(({ path }) => path === alias.path);
      if (isReexport) renaming.reexporters.add(alias.path);
      if (!isReexport || !keepsExports) aliases.push(alias);
    }
    if (aliases.length === 0) {
      const before = (await onDisk.document(named.path)).offsetAt(named.position);
      const position = (await draft.document(named.path)).positionAt(
        (history.get(named.path) ?? []).reduce(shifted, before),
      );
      return { ...renaming, declaration: { path: named.path, position } };
    }
    show();
    edits = await withoutAliases(inquiry, aliases, newName);
  }
  throw new CodeModeError("LIMIT", `it is exported through more than ${mostRounds} modules in a row.`);
}

/** A name that nobody uses. It starts like `name`, since the first character decides visibility in Go and Python. */
export const unusedName = (name: string): string => `${name}Zq7x0`;
