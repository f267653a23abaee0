import { diffArrays } from "diff";
import type * as lsp from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";

const documentOf = (text: string): TextDocument => TextDocument.create("", "", 0, text);

/** Whole words, so that the edit of a name is the whole name. */
const tokensOf = (text: string): string[] => text.match(/[\p{ID_Continue}$]+|\r\n|./gsu) ?? [];

/** Makes the lists of edits one after another, and gives the edits of `text` that have the same result. */
export function inOneStep(text: string, lists: lsp.TextEdit[][]): lsp.TextEdit[] {
  const result = lists.reduce((current, list) => TextDocument.applyEdits(documentOf(current), list), text);
  const document = documentOf(text);
  const spans: { start: number; end: number; newText: string }[] = [];
  let offset = 0;
  for (const { added, removed, value } of diffArrays(tokensOf(text), tokensOf(result))) {
    const part = value.join("");
    const start = offset;
    if (!added) offset += part.length;
    if (!added && !removed) continue;
    const last = spans.at(-1);
    const newText = added ? part : "";
    if (last?.end === start) Object.assign(last, { end: offset, newText: last.newText + newText });
    else spans.push({ start, end: offset, newText });
  }
  return spans.map(({ start, end, newText }) => ({
    range: { start: document.positionAt(start), end: document.positionAt(end) },
    newText,
  }));
}
