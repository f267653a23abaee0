import { TextDocument } from "vscode-languageserver-textdocument";
import { staleError } from "../../core/errors.js";
import type { NameRequest } from "./call.js";
import type { Inquiry } from "./inquiry.js";
import type { NamePosition } from "./rename-draft.js";

/** Opens every file that holds the name, and makes sure that the declaration is still where the script found it. */
export async function openDeclared(inquiry: Inquiry, path: string, declared: NameRequest): Promise<NamePosition> {
  const { line, column, name, isMember, mentions } = declared;
  const { text } = await inquiry.source(path);
  const position = { line: line - 1, character: column };
  if (!text.startsWith(name, TextDocument.create(path, "", 0, text).offsetAt(position))) throw staleError();
  await inquiry.open([path, ...mentions.map((file) => inquiry.tree.absolute(file))]);
  return { path, position, name, isMember };
}
