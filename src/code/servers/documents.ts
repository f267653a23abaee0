// The files that a server has open, and what it has been told that they hold.
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Editable } from "../../core/encoding.js";
import { digest, editable } from "../../core/encoding.js";
import { CodeModeError, errorAbout } from "../../core/errors.js";
import { inMiB } from "../../core/limits.js";
import { yieldIfDue } from "../../core/queues.js";
import { spelled } from "../../core/spelling.js";
import type { Connection } from "./connection.js";
import { languageId } from "./languages.js";
import type { Tree } from "./tree.js";

/** A file as it was read. */
export interface FileText extends Editable {
  digest: string;
}

interface Document {
  source: FileText;
  /** What the server has. It differs from the source while a change is being tried. */
  text: string;
  version: number;
}

export const uriOf = (path: string): string => pathToFileURL(path).href;

/** A server has other schemes for what is built into it. Those stay as they are, and so lie in no project. */
export function pathOfUri(uri: string): string {
  if (!uri.startsWith("file:")) return uri;
  // Most servers write a Windows drive in lower case, and the project's root has it in upper case.
  return spelled(fileURLToPath(uri));
}

/** TypeScript 5 skips a larger file, and sending one would block the host. */
export const largestSource = 4 * 1024 * 1024;
const mostKeptOpen = 1_000;

/** Replaces bytes that are not UTF-8, and characters that only some servers count as line breaks. No offset moves. */
const forServer = (text: string): string => text.replace(/[\u0085\u2028\u2029]/g, " ").replace(/\p{Surrogate}/gu, "?");

export async function readSource(tree: Tree, path: string): Promise<FileText> {
  const target = tree.locate(path);
  try {
    if (tree.workspace.stat(target).size > largestSource)
      throw new CodeModeError("LIMIT", `the limit for a language server is ${inMiB(largestSource)}.`, "Use edit().");
    const data = await tree.workspace.read(target);
    return { ...editable(data), digest: digest(data) };
  } catch (error) {
    throw errorAbout(tree.shown(path), error);
  }
}

export class Documents {
  readonly #open = new Map<string, Document>();
  #version = 0;

  constructor(private readonly connection: Connection) {}

  get paths(): string[] {
    return [...this.#open.keys()];
  }

  sourceOf(path: string): FileText | undefined {
    return this.#open.get(path)?.source;
  }

  textOf(path: string): string | undefined {
    return this.#open.get(path)?.text;
  }

  versionOf(path: string): number | undefined {
    return this.#open.get(path)?.version;
  }

  /** Opens a file, or gives an open one its new source. */
  async set(path: string, source: FileText): Promise<void> {
    const known = this.#open.get(path);
    if (known) {
      known.source = source;
      this.pretend(path, source.text);
    } else {
      this.#add(path, source, source.text);
    }
    await yieldIfDue();
  }

  #add(path: string, source: FileText, text: string): void {
    const version = ++this.#version;
    this.#open.set(path, { source, version, text });
    const textDocument = { uri: uriOf(path), languageId: languageId(path), version, text: forServer(text) };
    this.connection.notify("textDocument/didOpen", { textDocument });
  }

  reopen(path: string): void {
    const document = this.#open.get(path);
    this.close(path);
    if (document) this.#add(path, document.source, document.text);
  }

  /** Shows the server a text that is not on disk, until `restore`. */
  pretend(path: string, text: string): void {
    const document = this.#open.get(path);
    if (!document || document.text === text) return;
    document.text = text;
    document.version = ++this.#version;
    const textDocument = { uri: uriOf(path), version: document.version };
    this.connection.notify("textDocument/didChange", { textDocument, contentChanges: [{ text: forServer(text) }] });
  }

  restore(): void {
    for (const [path, { source }] of this.#open) this.pretend(path, source.text);
  }

  close(path: string): void {
    if (this.#open.delete(path))
      this.connection.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
  }

  /** Files stay open between calls, since a server drops a project with its last file. This closes the oldest. */
  makeRoomFor(wanted: Set<string>): void {
    const others = [...this.#open.keys()].filter((path) => !wanted.has(path));
    for (const path of others.slice(0, Math.max(0, others.length + wanted.size - mostKeptOpen))) this.close(path);
  }
}
