// What each server needs beyond the protocol. A server is recognised by its program's name.
import { basename, join, resolve } from "node:path";
import type { Diagnostic } from "vscode-languageserver-protocol";
import { CodeModeError } from "../../core/errors.js";
import { oneLine } from "../../core/text.js";
import type { Connection } from "./connection.js";
import { uriOf } from "./documents.js";
import type { ServerChoice } from "./find.js";
import type { Tree } from "./tree.js";

type Ask<T> = (connection: Connection, path: string, signal: AbortSignal) => Promise<T>;

/** What a server says of itself. One that is not ready answers from the part that it has read, as if that were all. */
export interface Readiness {
  isReady: boolean;
  /** Why its answers may be incomplete even so. */
  trouble?: CodeModeError;
}

export interface Dialect {
  /** Defaults, which the user's `initialization` overrides. */
  initialization?: Record<string, unknown>;
  /** The answers to `workspace/configuration`, by section. */
  settings?(tree: Tree, root: string): Record<string, unknown>;
  env?(tmp: string): Record<string, string>;
  /** With this, a server is not ready until one of its notifications says so. */
  readiness?(method: string, params: Record<string, unknown>): Readiness | undefined;
  /** For a server that does not listen to `didChangeWatchedFiles`. */
  rereadFiles?(connection: Connection, signal: AbortSignal): Promise<unknown>;
  diagnose?: Ask<Diagnostic[]>;
  /** The settings file that takes this file in. A file with none is checked under defaults that may not fit it. */
  settingsFileOf?: Ask<string | undefined>;
  /** For a server that does not publish the errors of a settings file. */
  diagnoseSettings?: Ask<Diagnostic[]>;
  /** What `diagnostics` cannot see. */
  blindSpot?: string;
}

const nativeTypeScript: Dialect = {
  // What fails tsc, such as an unused variable under noUnusedLocals, is an error here too.
  settings: () => ({
    "js/ts": { reportStyleChecksAsWarnings: false, tsserver: { automaticTypeAcquisition: { enabled: false } } },
  }),
  async settingsFileOf(connection, path, signal) {
    const params = { textDocument: { uri: uriOf(path) } };
    const { configFilePath } = await connection.request<{ configFilePath: string }>(
      "custom/projectInfo",
      params,
      signal,
    );
    return configFilePath === "" ? undefined : resolve(configFilePath);
  },
};

async function tsserver<Body>(connection: Connection, request: [string, object], signal: AbortSignal): Promise<Body> {
  const params = { command: "typescript.tsserverRequest", arguments: request };
  const reply = await connection.request<{ body?: Body } | null>("workspace/executeCommand", params, signal);
  if (reply?.body !== undefined || request[0] === "reloadProjects") return reply?.body as Body;
  throw new CodeModeError("COMMAND_FAILED", `TypeScript gave no answer to ${request[0]}.`, "Run tsc with bash().");
}

interface TsserverDiagnostic {
  start: { line: number; offset: number };
  text: string;
  category: string;
  code?: number;
}

function errorsOf(found: TsserverDiagnostic[]): Diagnostic[] {
  return found
    .filter(({ category }) => category === "error")
    .map(({ start, text, code }) => {
      const position = { line: start.line - 1, character: start.offset - 1 };
      return { range: { start: position, end: position }, message: text, code };
    });
}

const translatedTypeScript: Dialect = {
  // The syntax server would answer from one file while the project loads.
  initialization: { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: "never" } },
  rereadFiles: (connection, signal) => tsserver(connection, ["reloadProjects", {}], signal),
  // It only pushes diagnostics, in parts, and never says which part is the last.
  async diagnose(connection, path, signal) {
    const found = await Promise.all(
      ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"].map((command) =>
        tsserver<TsserverDiagnostic[]>(connection, [command, { file: uriOf(path) }], signal),
      ),
    );
    return errorsOf(found.flat());
  },
  async diagnoseSettings(connection, path, signal) {
    const ask = <T>(command: string): Promise<T[]> =>
      tsserver(connection, [command, { file: path, projectFileName: path }], signal);
    const inFile = await ask<TsserverDiagnostic>("semanticDiagnosticsSync");
    // These have no place, such as a package in `types` that is missing.
    const general = await ask<TsserverDiagnostic & { message: string }>("compilerOptionsDiagnostics-full");
    return errorsOf([
      ...inFile,
      ...general.map((each) => ({ ...each, text: each.message, start: { line: 1, offset: 1 } })),
    ]);
  },
  async settingsFileOf(connection, path, signal) {
    const question = { file: uriOf(path), needFileNameList: false };
    const { configFileName } = await tsserver<{ configFileName: string }>(
      connection,
      ["projectInfo", question],
      signal,
    );
    return configFileName.endsWith(".json") ? resolve(configFileName) : undefined;
  },
};

const ownPythons = [".venv/bin/python", "venv/bin/python", ".venv/Scripts/python.exe", "venv/Scripts/python.exe"];

const pyright: Dialect = {
  settings(tree, root) {
    const interpreters = tree.foldersFrom(root).flatMap((folder) => ownPythons.map((name) => join(folder, name)));
    const analysis = { autoSearchPaths: true };
    return {
      python: { pythonPath: interpreters.find((path) => tree.has(path)), analysis },
      basedpyright: { analysis },
    };
  },
  readiness(method, { message }) {
    const hasCounted = method === "window/logMessage" && /^(Found \d+|No) source files?/.test(String(message));
    return hasCounted ? { isReady: true } : undefined;
  },
};

const gopls: Dialect = {
  initialization: { pullDiagnostics: true },
};

/** Whether rust-analyzer only failed to fetch the standard library's dependencies, which no call here needs. */
function isOnlyOfSysroot(message: string): boolean {
  const complaints = message.match(/^(Failed to|Workspace) .*/gm);
  return complaints?.every((line) => line.includes("with dependencies for sysroot")) === true;
}

const rustAnalyzer: Dialect = {
  initialization: { checkOnSave: false, cachePriming: { enable: false } },
  env: (tmp) => ({ CARGO_TARGET_DIR: join(tmp, "rust-analyzer"), CARGO_NET_OFFLINE: "true" }),
  readiness(method, { quiescent, health, message }) {
    if (method !== "experimental/serverStatus") return undefined;
    if (health === "ok" || (health === "warning" && isOnlyOfSysroot(String(message))))
      return { isReady: quiescent === true };
    const text = `rust-analyzer could not load the whole project: ${oneLine(String(message), 400)}`;
    const hint = "It can neither write nor download. Run cargo fetch; the user may need rustup component add rust-src.";
    return { isReady: quiescent === true, trouble: new CodeModeError("COMMAND_FAILED", text, hint) };
  },
  blindSpot: "rust-analyzer finds only some of the compiler's errors. Run cargo check for all.",
};

const byProgram: Record<string, Dialect> = {
  tsc: nativeTypeScript,
  tsgo: nativeTypeScript,
  "typescript-language-server": translatedTypeScript,
  "pyright-langserver": pyright,
  "basedpyright-langserver": pyright,
  gopls,
  "rust-analyzer": rustAnalyzer,
};

/** The program may come after another, such as npx. */
export function dialectOf({ command }: ServerChoice): Dialect {
  const names = command.map((part) => basename(part).replace(/\.(exe|cmd|bat|[cm]?js)$/, ""));
  return Object.entries(byProgram).find(([name]) => names.includes(name))?.[1] ?? {};
}
