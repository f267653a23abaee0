// What one call asks of a server.
import type * as lsp from "vscode-languageserver-protocol";
import { CodeModeError, hasCode } from "../../core/errors.js";
import type { FileText } from "./documents.js";
import { pathOfUri, readSource, uriOf } from "./documents.js";
import type { LanguageServer } from "./server.js";
import type { Tree } from "./tree.js";

export interface FilePosition {
  path: string;
  position: lsp.Position;
}

/** A server's edits, by the file's path. */
export type Edits = Map<string, lsp.TextEdit[]>;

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

  /** A server may count differently in a file that it has read by itself, so it is asked again once those are open. */
  async edits(method: string, params: object): Promise<Edits> {
    const edits = this.#byPath(await this.request<lsp.WorkspaceEdit | null>(method, params));
    const unopened = [...edits.keys()].filter(
      (path) => this.server.serves(path) && !this.server.documents.sourceOf(path),
    );
    if (unopened.length === 0) return edits;
    for (const path of unopened) await this.source(path);
    return this.edits(method, params);
  }

  #byPath(edit: lsp.WorkspaceEdit | null): Edits {
    const lists = edit?.documentChanges?.map((change): [string, lsp.TextEdit[]] => {
      if ("edits" in change) return [change.textDocument.uri, change.edits as lsp.TextEdit[]];
      throw this.unable("do this without moving files", "Use code.move.");
    });
    const edits: Edits = new Map();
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
      edits.set(path, [...(edits.get(path) ?? []), ...list]);
    }
    return edits;
  }
}
