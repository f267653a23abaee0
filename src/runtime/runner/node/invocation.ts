// From the arguments of node:child_process's functions to a command for the host.

import { limits } from "../../../core/limits.js";
import { commandLine } from "../../../policy/shell-words.js";
import type { InputOf } from "../../../sdk/operation.js";
import type { shellOperations } from "../../../sdk/shell/contract.js";
import { extendsOwnEnvironment, type Variables, withChanges, withOnly } from "./environment.js";
import { type PathLike, toData, toPath } from "./fs-values.js";
import { refuseOptions, unsupported } from "./refusals.js";

interface Options {
  cwd?: PathLike;
  env?: Variables | null;
  input?: string | ArrayBufferView;
  timeout?: number;
  maxBuffer?: number;
  encoding?: BufferEncoding | "buffer" | null;
  shell?: boolean | string;
  stdio?: unknown;
  signal?: AbortSignal;
  killSignal?: string | number;
}
type Stream = "pipe" | "inherit" | "ignore";
export type KillSignal = "SIGTERM" | "SIGKILL";

export interface Invocation {
  /** As Node's errors quote it. */
  line: string;
  /** The program, where it is not the usual shell. */
  file?: string;
  request: InputOf<typeof shellOperations.run>;
  /** Where standard output and standard error go. */
  streams: Stream[];
  killSignal: KillSignal;
  options: Options;
  done?(error: unknown, stdout: unknown, stderr: unknown): void;
}

const windows = process.platform === "win32";
const refused = {
  uid: "Commands run as the user.",
  gid: "Commands run as the user.",
  detached: "Commands end with the run. scripts.service.start({ command }) keeps one.",
  argv0: 'Use bash("exec -a name program").',
  windowsVerbatimArguments: "Use bash(command).",
};

/** A command can only be ended, so a signal that asks for anything else is refused. */
export function killSignalOf(given: string | number, what: string): KillSignal {
  if (given === "SIGTERM" || given === 15) return "SIGTERM";
  if (given === "SIGKILL" || given === 9) return "SIGKILL";
  throw unsupported(`${what} with ${given}`, "Use SIGTERM or SIGKILL, or send it with the command kill.");
}

function streamOf(stdio: unknown, index: number): Stream {
  const use = (Array.isArray(stdio) ? stdio[index] : stdio) ?? "pipe";
  if (use === "pipe" || use === "inherit" || use === "ignore") return use;
  if (use === "overlapped") return "pipe";
  // Both of the script's own output streams are its log.
  const own: unknown[] = index === 0 ? [0] : [1, 2, process.stdout, process.stderr];
  if (own.includes(use) || (index === 0 && use === process.stdin)) return "inherit";
  throw unsupported('a "stdio" other than pipe, inherit and ignore', "Redirect in the command, or pass input.");
}

/** The program and its arguments. Undefined for the shell that commands run in anyway. */
function programOf(words: string[], shell: Options["shell"]): string[] | undefined {
  if (!shell) return words;
  if (shell === true || (/^((\/usr)?\/bin\/)?bash$/.test(shell) && !windows)) return undefined;
  const flags = /(^|[\\/])cmd(\.exe)?$/i.test(shell) ? ["/d", "/s", "/c"] : ["-c"];
  return [shell, ...flags, words.join(" ")];
}

/** `isShell` is for exec and execSync, which take a command line whatever `shell` says. */
export function invocation([first, ...rest]: unknown[], isShell: boolean): Invocation {
  const options = (rest.find((arg) => typeof arg === "object" && arg !== null && !Array.isArray(arg)) ?? {}) as Options;
  const { cwd, input, timeout, maxBuffer, stdio, encoding } = options;
  refuseOptions(options, refused);
  if (Array.isArray(stdio) && stdio.length > 3) throw unsupported('a "stdio" of more than three streams');
  const words = [first, ...(rest.find(Array.isArray) ?? [])].map(String);
  const line = words.join(" ");
  const argv = programOf(words, options.shell || isShell);
  const env = options.env ?? process.env;
  const settings = {
    cwd: cwd ? toPath(cwd) : undefined,
    timeout: timeout || undefined,
    untilDeadline: true,
    maxBuffer: maxBuffer ? Math.ceil(Math.min(maxBuffer, limits.commandBuffer)) : undefined,
    data: input === undefined || input === null ? undefined : toData(input, encoding === "buffer" ? null : encoding),
  };
  const program = argv && commandLine(argv);
  // To PowerShell a quoted name is a string, until it is called.
  const command = windows && program?.startsWith("'") ? `& ${program}` : (program ?? line);
  return {
    line,
    file: argv?.[0],
    request:
      env === process.env || extendsOwnEnvironment(env)
        ? withChanges({ ...settings, command }, env)
        : { ...settings, command: withOnly(argv ?? ["/bin/sh", "-c", line], env) },
    streams: [0, 1, 2].map((index) => streamOf(stdio, index)).slice(1),
    killSignal: killSignalOf(options.killSignal ?? "SIGTERM", 'the option "killSignal"'),
    options,
    done: rest.find((arg) => typeof arg === "function") as Invocation["done"],
  };
}
