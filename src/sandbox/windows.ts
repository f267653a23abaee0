// Windows looks for a program in the current folder before PATH. That folder is usually the project, whose files must
// not run in place of the machine's programs, so every program is started by its whole path.

import { statSync } from "node:fs";
import { basename, delimiter, extname, isAbsolute, join, sep } from "node:path";
import { unlessUnreachable } from "../core/files.js";

/** The path of one of Windows' own programs. */
export const systemProgram = (name: string): string => join(process.env.SystemRoot ?? "C:\\Windows", "System32", name);

export const windowsPowerShell = (): string => systemProgram("WindowsPowerShell\\v1.0\\powershell.exe");

/** The files that a program's name can mean. On Windows npm puts a script for sh, which cannot run, beside its .cmd. */
export function filesOf(program: string): string[] {
  const endings = [".exe", ".cmd", ".bat"];
  if (sep === "/" || endings.includes(extname(program).toLowerCase())) return [program];
  return endings.map((ending) => program + ending);
}

/** On Windows, the file on the PATH of `env` that a bare name means. One that PATH lacks can only be Windows' own. */
export function wholePathOf(program: string, env: NodeJS.ProcessEnv): string {
  if (sep === "/" || basename(program) !== program) return program;
  // Of "PATH" and "Path", Node passes on the first in order.
  const names = Object.keys(env).sort();
  const variable = names.find((name) => name.toUpperCase() === "PATH");
  const entries = ((variable ? env[variable] : process.env.PATH) ?? "").replaceAll('"', "").split(delimiter);
  const files = entries.filter(isAbsolute).flatMap((entry) => filesOf(join(entry, program)));
  return files.find((file) => unlessUnreachable(() => statSync(file).isFile())) ?? systemProgram(program);
}

/** Makes a batch file look only on PATH. Those that npm writes start `node` by its bare name. */
export const onlyOnPath: Record<string, string> = sep === "/" ? {} : { NoDefaultCurrentDirectoryInExePath: "1" };
