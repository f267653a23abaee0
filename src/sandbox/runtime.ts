import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CodeModeError } from "../core/errors.js";
import { readProc } from "../core/liveness.js";

function findRoot(folder: string): string {
  return existsSync(join(folder, "package.json")) || dirname(folder) === folder ? folder : findRoot(dirname(folder));
}

/** The same whether this code runs from src/ or from a bundle in dist/. */
export const packageRoot: string = findRoot(dirname(realpathSync(fileURLToPath(import.meta.url))));

export const packageVersion = (): string => JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")).version;

export const distFile = (name: string): string => join(packageRoot, "dist", name);

let ripgrep: string | undefined;
/** Resolved as @vscode/ripgrep does it, because importing that package is asynchronous and throws at load. */
export function ripgrepPath(): string {
  ripgrep ??= createRequire(createRequire(distFile("index.js")).resolve("@vscode/ripgrep")).resolve(
    `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg${process.platform === "win32" ? ".exe" : ""}`,
  );
  return ripgrep;
}

let astGrep: string | undefined;
/** The platform's own binary. The package's `ast-grep` is a script that starts it, unless an install script has run. */
export function astGrepPath(): string {
  astGrep ??= createRequire(distFile("index.js"))("@ast-grep/cli/postinstall.js").resolveBinaryPath() ?? undefined;
  if (astGrep) return astGrep;
  const message = `@ast-grep/cli has no binary installed for ${process.platform} ${process.arch}.`;
  throw new CodeModeError("UNSUPPORTED", message, "Install with optional dependencies. grep and replace need none.");
}

/** What turns OpenCode's or Electron's executable into a plain runtime. Commands must not inherit these. */
export const runtimeSwitches: Record<string, string> = { BUN_BE_BUN: "1", ELECTRON_RUN_AS_NODE: "1" };

/** The host's own runtime, to go before a script's path. `nodeFlags` apply only on Node. */
export function runtimeProgram(nodeFlags: string[] = []): string[] {
  // Without these flags Bun loads the project's .env and bunfig.toml, and installs what is missing.
  const flags = process.versions.bun ? ["--no-env-file", `--config=${devNull}`, "--no-install"] : nodeFlags;
  return [realpathSync(process.execPath), ...flags];
}

/** The command line that runs one of our bundles on it. */
export function runtimeCommand(bundle: string, nodeFlags?: string[]): string[] {
  return [...runtimeProgram(nodeFlags), distFile(bundle)];
}

let paths: string[] | undefined;
/** What a sandbox must show for the runtime to start: its program, and the folders of the libraries it has loaded. */
export function runtimePaths(): string[] {
  if (!paths) {
    const libraries = readProc("self/maps").match(/\/.*\/lib(64)?(?=\/[^/\n]+\.so[.\d]*$)/gm) ?? [];
    paths = [realpathSync(process.execPath), ...new Set(libraries)];
  }
  return paths;
}
