import { findProgram } from "./machine.js";

let bash: string | undefined;

/** A command's output streams are sockets, which cannot be opened by name. Pipes can, at the price of two more processes. */
const throughPipes = 'set -o pipefail; { "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat';

export function shellArgv(command: string): string[] {
  if (process.platform === "win32")
    return [findProgram("pwsh") ?? "powershell.exe", "-NoProfile", "-NonInteractive", "-Command", command];
  bash ??= findProgram("bash") ?? "/bin/bash";
  const argv = [bash, "--norc", "-c", command];
  return /\/dev\/(std(out|err)|fd\/[12])\b/.test(command)
    ? [bash, "--norc", "-c", throughPipes, "bash", ...argv]
    : argv;
}
