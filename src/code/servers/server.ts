// One running language server: its handshake, whether it is ready, and what it knows of the files.
import { EventEmitter, once } from "node:events";
import { basename, extname } from "node:path";
import type * as lsp from "vscode-languageserver-protocol";
import { hasCode } from "../../core/errors.js";
import { settlesWithin } from "../../core/queues.js";
import type { ProcessTree } from "../../sandbox/process-tree.js";
import { Connection } from "./connection.js";
import type { Dialect, Readiness } from "./dialects.js";
import { dialectOf } from "./dialects.js";
import { Documents, pathOfUri, readSource, uriOf } from "./documents.js";
import type { ServerChoice } from "./find.js";
import type { FileChanges, Stamps } from "./stamps.js";
import { fileChange } from "./stamps.js";
import type { Tree } from "./tree.js";

type Settings = Record<string, unknown>;

const isSettings = (value: unknown): value is Settings =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function merged(base: unknown, over: unknown): unknown {
  if (!isSettings(base) || !isSettings(over)) return over ?? base;
  return { ...base, ...Object.fromEntries(Object.keys(over).map((key) => [key, merged(base[key], over[key])])) };
}

function sectionOf(settings: unknown, section?: string): unknown {
  const keys = section ? section.split(".") : [];
  return keys.reduce((value, key) => (isSettings(value) ? value[key] : undefined), settings);
}

function clientCapabilities({ diagnose }: Dialect): lsp.ClientCapabilities {
  return {
    workspace: {
      configuration: true,
      workspaceFolders: true,
      didChangeWatchedFiles: { dynamicRegistration: true },
      workspaceEdit: { documentChanges: true },
      fileOperations: { willRename: true },
    },
    textDocument: {
      diagnostic: { dynamicRegistration: true },
      publishDiagnostics: diagnose ? undefined : { versionSupport: true },
    },
    experimental: { serverStatusNotification: true },
  };
}

const foldersOf = ({ root }: ServerChoice): lsp.WorkspaceFolder[] => [{ uri: uriOf(root), name: basename(root) }];

const isError = ({ severity = 1 }: lsp.Diagnostic): boolean => severity === 1;
/** How long to wait for a report on a settings file, which a server need not send. */
const settingsReportMs = 2_000;

export class LanguageServer {
  readonly connection: Connection;
  readonly documents: Documents;
  readonly dialect: Dialect;
  capabilities: lsp.ServerCapabilities = {};
  /** Whether the last call timed out. */
  wasLate = false;
  /** False until it has once been ready, and again when it reports trouble. */
  isUsable = false;
  /** The diagnostics that it last published for each file, with the version of the text at that time. */
  readonly #published = new Map<string, { version?: number; diagnostics: lsp.Diagnostic[] }>();
  readonly #notifications = new EventEmitter().setMaxListeners(0);
  readonly #handshake: Promise<void>;
  #readiness: Readiness;
  #pullsDiagnostics = false;
  /** Stays true if a call ends before the server has reread them, so that the next call asks again. */
  #hasUnreadFiles = false;

  /** `stamps` were taken before `process` started. */
  constructor(
    readonly choice: ServerChoice,
    process: ProcessTree,
    tree: Tree,
    public stamps: Stamps,
  ) {
    this.connection = new Connection(choice.name, process);
    this.documents = new Documents(this.connection);
    this.dialect = dialectOf(choice);
    this.#readiness = { isReady: !this.dialect.readiness };
    const settings = merged(this.dialect.settings?.(tree, choice.root), choice.initialization);
    this.connection.rpc.onRequest((method, params) => this.#onRequest(method, params, settings));
    this.connection.rpc.onNotification((method, params) =>
      this.#onNotification(method, isSettings(params) ? params : {}),
    );
    this.#handshake = this.#initialize();
    // A failure is thrown by `ready`, and must not be unhandled until then.
    void Promise.allSettled([this.#handshake]);
  }

  async #initialize(): Promise<void> {
    const { root, initialization } = this.choice;
    const params: lsp.InitializeParams = {
      // A confined server cannot see the host, and would take it for dead.
      processId: null,
      rootUri: uriOf(root),
      workspaceFolders: foldersOf(this.choice),
      capabilities: clientCapabilities(this.dialect),
      initializationOptions: merged(this.dialect.initialization, initialization),
    };
    const reply = await this.connection.request<lsp.InitializeResult>(
      "initialize",
      params,
      new AbortController().signal,
    );
    this.capabilities = reply?.capabilities ?? {};
    this.#pullsDiagnostics ||= Boolean(this.capabilities.diagnosticProvider);
    this.connection.notify("initialized", {});
  }

  #onRequest(method: string, params: unknown, settings: unknown): unknown {
    if (method === "workspace/configuration")
      return (params as lsp.ConfigurationParams).items.map(({ section }) => sectionOf(settings, section) ?? null);
    if (method === "workspace/workspaceFolders") return foldersOf(this.choice);
    if (method === "workspace/applyEdit") return { applied: false };
    if (method === "client/registerCapability") {
      const { registrations } = params as lsp.RegistrationParams;
      this.#pullsDiagnostics ||= registrations.some((each) => each.method === "textDocument/diagnostic");
    }
    return null;
  }

  #onNotification(method: string, params: Settings): void {
    this.#readiness = this.dialect.readiness?.(method, params) ?? this.#readiness;
    if (method === "textDocument/publishDiagnostics") {
      const { uri, version, diagnostics } = params as unknown as lsp.PublishDiagnosticsParams;
      const path = pathOfUri(uri);
      this.#published.set(path, { version: version ?? this.documents.versionOf(path), diagnostics });
    }
    this.#notifications.emit("notification");
  }

  async #until(isSo: () => boolean, signal: AbortSignal): Promise<void> {
    while (!isSo()) await this.connection.wait(once(this.#notifications, "notification"), signal);
  }

  async ready(signal: AbortSignal): Promise<void> {
    await this.connection.wait(this.#handshake, signal);
    await this.#until(() => this.#readiness.isReady, signal);
    this.isUsable = !this.#readiness.trouble;
    if (this.#readiness.trouble) throw this.#readiness.trouble;
  }

  serves(path: string): boolean {
    return this.choice.extensions.includes(extname(path));
  }

  /** Brings the server up to date with the disk. */
  async tell(changes: FileChanges, stamps: Stamps, tree: Tree, signal: AbortSignal): Promise<void> {
    const { documents, connection } = this;
    for (const [path, change] of changes) {
      this.#hasUnreadFiles ||= change !== fileChange.changed || !documents.sourceOf(path);
      if (change === fileChange.deleted) documents.close(path);
      if (documents.sourceOf(path)) await this.#reread(path, tree);
    }
    documents.restore();
    const events = Array.from(changes, ([path, type]) => ({ uri: uriOf(path), type }));
    if (events.length > 0) connection.notify("workspace/didChangeWatchedFiles", { changes: events });
    this.stamps = stamps;
    if (this.#hasUnreadFiles) await this.dialect.rereadFiles?.(this.connection, signal);
    this.#hasUnreadFiles = false;
  }

  async #reread(path: string, tree: Tree): Promise<void> {
    try {
      await this.documents.set(path, await readSource(tree, path));
    } catch (error) {
      if (!hasCode(error, "LIMIT", "ENOENT", "EILSEQ")) throw error;
      // A call that needs the file opens it again, and says what is wrong.
      this.documents.close(path);
    }
  }

  async errorsIn(path: string, signal: AbortSignal): Promise<lsp.Diagnostic[]> {
    return (await this.#diagnose(path, signal)).filter(isError);
  }

  /** The errors in a settings file that the dialect's `settingsFileOf` has named. */
  async errorsInSettings(path: string, signal: AbortSignal): Promise<lsp.Diagnostic[]> {
    if (this.dialect.diagnoseSettings) return this.dialect.diagnoseSettings(this.connection, path, signal);
    await settlesWithin(
      this.#until(() => this.#published.has(path), signal),
      settingsReportMs,
    );
    return this.#published.get(path)?.diagnostics.filter(isError) ?? [];
  }

  async #diagnose(path: string, signal: AbortSignal): Promise<lsp.Diagnostic[]> {
    if (this.dialect.diagnose) return this.dialect.diagnose(this.connection, path, signal);
    if (this.#pullsDiagnostics) {
      const params = { textDocument: { uri: uriOf(path) } };
      return (
        (await this.connection.request<lsp.FullDocumentDiagnosticReport>("textDocument/diagnostic", params, signal))
          .items ?? []
      );
    }
    // Only a file that is opened anew is sure to be reported on, and with the other files as they are now.
    this.documents.reopen(path);
    const isCurrent = (): boolean => this.#published.get(path)?.version === this.documents.versionOf(path);
    await this.#until(isCurrent, signal);
    return this.#published.get(path)?.diagnostics ?? [];
  }
}
