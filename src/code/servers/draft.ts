// Files as a server's edits have left them, before anything is written.

import type * as lsp from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";
import { editedBytes } from "../../core/encoding.js";
import { CodeModeError, concerning, hasCode } from "../../core/errors.js";
import { mapInSlices, yieldIfDue } from "../../core/queues.js";
import type { FileChange } from "../../workspace/workspace.js";
import type { ServerCall } from "./call.js";
import type { FileText } from "./documents.js";
import type { Edits, Inquiry } from "./inquiry.js";

/** An edit that has been made. `start` is where its new text begins. */
export interface MadeEdit {
  path: string;
  start: number;
  oldStart: number;
  oldText: string;
  newText: string;
}

export class Draft {
  readonly #files = new Map<string, { source: FileText; document: TextDocument }>();

  constructor(private readonly inquiry: Inquiry) {}

  async #file(path: string): Promise<{ source: FileText; document: TextDocument }> {
    const known = this.#files.get(path);
    if (known) return known;
    const source = await this.inquiry.source(path);
    const file = { source, document: TextDocument.create(path, "", 0, source.text) };
    this.#files.set(path, file);
    return file;
  }

  async document(path: string): Promise<TextDocument> {
    return (await this.#file(path)).document;
  }

  /** The files that differ from the disk, sorted. */
  get paths(): string[] {
    const changed = [...this.#files].filter(([, { source, document }]) => source.text !== document.getText());
    return changed.map(([path]) => path).sort();
  }

  /** An edit that is given twice, as for a file in two projects, is made once. */
  async apply(edits: Edits): Promise<MadeEdit[]> {
    const made: MadeEdit[][] = [];
    for (const [path, list] of edits) {
      made.push(await this.#applyIn(path, list));
      await yieldIfDue();
    }
    return made.flat();
  }

  async #applyIn(path: string, list: lsp.TextEdit[]): Promise<MadeEdit[]> {
    const file = await this.#file(path);
    const text = file.document.getText();
    const spans = list.map(({ range, newText }) => ({
      from: file.document.offsetAt(range.start),
      to: file.document.offsetAt(range.end),
      newText,
    }));
    const distinct = new Map(spans.map((span) => [`${span.from} ${span.to} ${span.newText}`, span]));
    const made: MadeEdit[] = [];
    let edited = "";
    let done = 0;
    for (const { from, to, newText } of [...distinct.values()].sort((a, b) => a.from - b.from || a.to - b.to)) {
      if (from < done) {
        const message = `${this.inquiry.name} gave edits that overlap in ${this.inquiry.tree.shown(path)}.`;
        throw new CodeModeError("COMMAND_FAILED", message, "This call changed nothing. Use code.replace.");
      }
      edited += text.slice(done, from);
      made.push({ path, start: edited.length, oldStart: from, oldText: text.slice(from, to), newText });
      edited += newText;
      done = to;
    }
    file.document = TextDocument.create(path, "", 0, edited + text.slice(done));
    return made;
  }

  /** Takes a file out, so that it is not written. */
  drop(path: string): void {
    this.#files.delete(path);
  }

  /** Has the server answer as if this were on disk. */
  show(): void {
    for (const [path, { document }] of this.#files) this.inquiry.server.documents.pretend(path, document.getText());
  }

  /** A change reveals some of a file's content, so each file must be readable. For that reason the refusal names none. */
  async checkReadable({ access }: ServerCall): Promise<void> {
    try {
      await access.read(await mapInSlices(this.paths, (path) => this.inquiry.tree.locate(path)));
    } catch (error) {
      if (!hasCode(error, "DENIED")) throw error;
      throw new CodeModeError(
        "DENIED",
        "it would also change a file that the read rules withhold, so this call changed nothing.",
      );
    }
  }

  /** As `Workspace.apply` takes them. */
  async changes(): Promise<{ files: FileChange[]; data: Buffer }> {
    const files: FileChange[] = [];
    const parts: Buffer[] = [];
    let size = 0;
    for (const path of this.paths) {
      const { source, document } = await this.#file(path);
      const shown = this.inquiry.tree.shown(path);
      const data = concerning(shown, () => editedBytes(source, document.getText()));
      files.push({ path: shown, expect: source.digest, slice: [size, size + data.length] });
      parts.push(data);
      size += data.length;
      await yieldIfDue();
    }
    return { files, data: Buffer.concat(parts) };
  }
}
