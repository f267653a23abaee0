// What one call asks of a server.
import type * as lsp from "vscode-languageserver-protocol";
import { CodeModeError, hasCode } from "../../core/errors.js";
import type { FileText } from "./documents.js";
import { pathOfUri, readSource, uriOf } from "./documents.js";
import type { LanguageServer } from "./server.js";
import { inOneStep } from "./successive-edits.js";
import type { Tree } from "./tree.js";

export interface FilePosition {
  path: string;
  position: lsp.Position;
}

export interface Definition extends FilePosition {
  /** It is the whole file. */
  isModule: boolean;
}

export const keyOf = ({ path, position }: FilePosition): string => `${position.line}:${position.character} ${path}`;

/** A server's edits, by the file's path. */
export type Edits = Map<string, lsp.TextEdit[]>;

export function addEdits(edits: Edits, path: string, more: lsp.TextEdit[]): void {
  if (!edits.has(path)) edits.set(path, []);
  for (const edit of more) edits.get(path)?.push(edit);
}

const mostOpened = 5_000;

export class Inquiry {
  constructor(
    readonly server: LanguageServer,
    readonly tree: Tree,
    readonly signal: AbortSignal,
  ) {}

  get name(): string {
    return this.server.choice.name;
  }

  unable(what: string, hint: string): CodeModeError {
    return new CodeModeError("UNSUPPORTED", `the language server ${this.name} cannot ${what}.`, hint);
  }

  /** Opens a file of the server's language, and only reads another. */
  async source(path: string): Promise<FileText> {
    const { documents } = this.server;
    const known = documents.sourceOf(path);
    if (known) return known;
    if (this.tree.locate(path).zone === "outside")
      throw new CodeModeError("UNSUPPORTED", `${this.tree.shown(path)} leads out of the project.`);
    const source = await readSource(this.tree, path);
    if (this.server.serves(path)) await documents.set(path, source);
    return source;
  }

  /** Opens the files that are in the server's language. One that is too large is skipped, and shows up in `remaining`. */
  async open(paths: string[]): Promise<void> {
    const wanted = new Set(paths.filter((path) => this.server.serves(path) && this.tree.owns(path)));
    if (wanted.size > mostOpened) {
      const message = `it takes ${wanted.size} files, and the limit for a language server is ${mostOpened}.`;
      throw new CodeModeError("LIMIT", message, "Use code.find or code.replace.");
    }
    this.server.documents.makeRoomFor(wanted);
    for (const path of wanted) {
      this.signal.throwIfAborted();
      await this.source(path).catch((error) => (hasCode(error, "LIMIT") ? undefined : Promise.reject(error)));
    }
  }

  request<T>(method: string, params: object): Promise<T> {
    return this.server.connection.request<T>(method, params, this.signal);
  }

  async references({ path, position }: FilePosition, includeDeclaration: boolean): Promise<FilePosition[]> {
    const params = { textDocument: { uri: uriOf(path) }, position, context: { includeDeclaration } };
    const found = await this.request<lsp.Location[] | null>("textDocument/references", params);
    return (found ?? []).map(({ uri, range }) => ({ path: pathOfUri(uri), position: range.start }));
  }

  async definitions({ path, position }: FilePosition): Promise<Definition[]> {
    const params = { textDocument: { uri: uriOf(path) }, position };
    const found = await this.request<lsp.Definition | null>("textDocument/definition", params).catch((error) => {
      // Where no name stands, as in a comment, gopls answers with an error.
      if (!hasCode(error, "COMMAND_FAILED") || !this.server.connection.isAlive) throw error;
      return null;
    });
    return [found ?? []].flat().map(({ uri, range: { start, end } }) => ({
      path: pathOfUri(uri),
      position: start,
      isModule: end.line === 0 && end.character === 0,
    }));
  }

  /** What the last name in each of these lines would refer to, if they stood at the end of the file. */
  async probe(path: string, lines: string[]): Promise<Definition[][]> {
    const { text } = await this.source(path);
    const first = text.split(/\r\n?|\n/).length + 1;
    this.server.documents.pretend(path, `${text} \n\n${lines.join("\n")}\n`);
    const found: Definition[][] = [];
    for (const [index, line] of lines.entries())
      found.push(await this.definitions({ path, position: { line: first + index, character: line.length - 1 } }));
    this.server.documents.pretend(path, text);
    return found;
  }

  /** A server may count differently in a file that it has read by itself, so it is asked again once those are open. */
  async edits(method: string, params: object): Promise<Edits> {
    const steps = this.#byPath(await this.request<lsp.WorkspaceEdit | null>(method, params));
    const unopened = [...steps.keys()].filter(
      (path) => this.server.serves(path) && !this.server.documents.sourceOf(path),
    );
    if (unopened.length === 0) return this.#combined(steps);
    for (const path of unopened) await this.source(path);
    return this.edits(method, params);
  }

  /** A further list for a file counts from the text that the one before has left. A list that is repeated is made once. */
  async #combined(steps: Map<string, lsp.TextEdit[][]>): Promise<Edits> {
    const edits: Edits = new Map();
    for (const [path, lists] of steps) {
      const distinct = [...new Map(lists.map((list) => [JSON.stringify(list), list])).values()];
      if (distinct.length === 1) edits.set(path, distinct.flat());
      else edits.set(path, inOneStep(this.server.documents.textOf(path) ?? (await this.source(path)).text, distinct));
    }
    return edits;
  }

  #byPath(edit: lsp.WorkspaceEdit | null): Map<string, lsp.TextEdit[][]> {
    const lists = edit?.documentChanges?.map((change): [string, lsp.TextEdit[]] => {
      if ("edits" in change) return [change.textDocument.uri, change.edits as lsp.TextEdit[]];
      throw this.unable("do this without moving files", "Use code.move.");
    });
    const steps = new Map<string, lsp.TextEdit[][]>();
    for (const [uri, list] of lists ?? Object.entries(edit?.changes ?? {})) {
      const path = pathOfUri(uri);
      if (list.length === 0) continue;
      if (!this.tree.owns(path)) {
        const message = `it would also change ${this.tree.shown(path)}, which is not the project's own code.`;
        throw new CodeModeError(
          "UNSUPPORTED",
          message,
          "This call changed nothing. A package or the language has fixed this name.",
        );
      }
      steps.set(path, [...(steps.get(path) ?? []), list]);
    }
    return steps;
  }
}
