// A git command without the options that come before its name.

import { resolve } from "node:path";
import type { Invocation } from "./sight.js";

export interface GitCommand {
  cwd: string;
  /** Its `-c` options that move the hooks. */
  settings: string[];
  words: string[];
}

export function gitCommandOf({ words, cwd }: Invocation): GitCommand {
  const command: GitCommand = { cwd, settings: [], words: words.slice(1) };
  while (command.words[0]?.startsWith("-")) {
    const flag = command.words.shift();
    const value = flag === "-C" || flag === "-c" ? (command.words.shift() ?? "") : "";
    if (flag === "-C") command.cwd = resolve(command.cwd, value);
    if (flag === "-c" && /^core\.hookspath=/i.test(value)) command.settings.push("-c", value);
  }
  return command;
}
