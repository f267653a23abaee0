import { dirname, extname, join } from "node:path";

export interface ServedLanguage {
  name: string;
  /** By extension, what the protocol calls such a file. */
  ids: Record<string, string>;
  /** Its server's name in OpenCode's `lsp` setting. */
  settingName: string;
  /** The programs that serve it, best first, each with its arguments. */
  commands: string[][];
  remedy: string;
  /** The command that installs its server. */
  install?: string;
  /** A server starts in the outermost folder that has one of these. */
  rootFiles: string[];
  /** A change to one of these restarts the server, which would otherwise not say when it has taken the change in. */
  settingsFiles: RegExp;
  /** Other files that its code can import. */
  dataExtensions?: string[];
  /** Holds nothing but what the compiler has made. */
  buildFolder?: string;
}

const installedBy = (install: string): Pick<ServedLanguage, "install" | "remedy"> => ({
  install,
  remedy: `The user can install it with: ${install}`,
});

export const typescript: ServedLanguage = {
  name: "JavaScript and TypeScript",
  ids: {
    ...{ ".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact" },
    ...{ ".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact" },
  },
  settingName: "typescript",
  commands: [["tsc", "--lsp", "--stdio"]],
  remedy: "Install opencode-code-mode again on this machine, without --omit=optional.",
  rootFiles: [],
  settingsFiles: /^([tj]sconfig.*|package|package-lock)\.json$|^(pnpm-lock\.yaml|yarn\.lock|bun\.lock)$/,
  dataExtensions: [".json"],
};

export const python: ServedLanguage = {
  name: "Python",
  ids: { ".py": "python", ".pyi": "python" },
  settingName: "pyright",
  commands: [
    ["pyright-langserver", "--stdio"],
    ["basedpyright-langserver", "--stdio"],
  ],
  ...installedBy("npm install -g pyright"),
  rootFiles: ["pyrightconfig.json", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
  settingsFiles: /^(pyrightconfig\.json|pyproject\.toml|pyvenv\.cfg)$/,
  buildFolder: "__pycache__",
};

/** The version that is installed where the user has none. The tests run the same one. */
export const pyrightVersion = "1.1.414";
/** `caches` is one project's folder of caches, and this lies beside it. */
export const pyrightFolder = (caches: string): string => join(dirname(caches), "servers", `pyright-${pyrightVersion}`);
export const pyrightEntry = (folder: string): string => join(folder, "node_modules", "pyright", "langserver.index.js");

const go: ServedLanguage = {
  name: "Go",
  ids: { ".go": "go" },
  settingName: "gopls",
  commands: [["gopls"]],
  ...installedBy("go install golang.org/x/tools/gopls@latest"),
  rootFiles: ["go.work", "go.mod"],
  settingsFiles: /^go\.(mod|sum|work)$/,
};

export const rust: ServedLanguage = {
  name: "Rust",
  ids: { ".rs": "rust" },
  settingName: "rust",
  commands: [["rust-analyzer"]],
  ...installedBy("rustup component add rust-analyzer rust-src"),
  rootFiles: ["Cargo.toml"],
  settingsFiles: /^Cargo\.(toml|lock)$/,
  buildFolder: "target",
};

export const languages: ServedLanguage[] = [typescript, python, go, rust];

export const servedLanguageOf = (path: string): ServedLanguage | undefined =>
  languages.find(({ ids }) => extname(path) in ids);

/** The protocol's ids for common languages that have a server only through the `lsp` option. */
const otherIds: Record<string, string> = {
  ...{ ".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp", ".cs": "csharp", ".java": "java" },
  ...{ ".kt": "kotlin", ".php": "php", ".rb": "ruby", ".swift": "swift", ".vue": "vue", ".svelte": "svelte" },
};

export const mayHaveServer = (path: string): boolean =>
  servedLanguageOf(path) !== undefined || extname(path) in otherIds;

export function languageId(path: string): string {
  const extension = extname(path);
  return servedLanguageOf(path)?.ids[extension] ?? otherIds[extension] ?? extension.slice(1);
}
