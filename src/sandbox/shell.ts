import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { findProgram } from "./machine.js";
import { windowsPowerShell } from "./windows.js";

export interface ShellProgram {
  path: string;
  /** What a model has to know to write for it. */
  name: "Bash" | "Bash 3.2" | "POSIX sh" | "PowerShell 7" | "Windows PowerShell 5.1";
}

export function chooseShell(platform: string, find: (name: string) => string | undefined): ShellProgram {
  if (platform === "win32") {
    const path = find("pwsh");
    return path ? { path, name: "PowerShell 7" } : { path: windowsPowerShell(), name: "Windows PowerShell 5.1" };
  }
  const path = find("bash") ?? find("/bin/bash");
  if (!path) return { path: "/bin/sh", name: "POSIX sh" };
  return { path, name: platform === "darwin" && path === "/bin/bash" ? "Bash 3.2" : "Bash" };
}

let chosen: ShellProgram | undefined;

/** Chosen once, so that the tool's description and its commands agree. */
export function ownShell(): ShellProgram {
  chosen ??= chooseShell(process.platform, (name) =>
    isAbsolute(name) ? [name].find((path) => existsSync(path)) : findProgram(name),
  );
  return chosen;
}

/** A command's output streams are sockets, which cannot be opened by name. Pipes can, at the price of two more processes. */
const throughPipes = 'set -o pipefail; { "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat';

/** Left to itself, PowerShell prints in the console's code page, draws progress bars, and turns every failure's exit code into 1. */
function powerShellScript(command: string): string {
  const before =
    "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); $ProgressPreference = 'SilentlyContinue'";
  return `${before}; ${command}\n\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }`;
}

export function shellArgv(command: string, { path, name }: ShellProgram = ownShell()): string[] {
  if (name.includes("PowerShell"))
    return [path, "-NoProfile", "-NonInteractive", "-Command", powerShellScript(command)];
  if (name === "POSIX sh") return [path, "-c", command];
  const argv = [path, "--norc", "-c", command];
  return /\/dev\/(std(out|err)|fd\/[12])\b/.test(command)
    ? [path, "--norc", "-c", throughPipes, "bash", ...argv]
    : argv;
}
