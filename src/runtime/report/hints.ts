// One hint for each failure, chosen by its cause. An engine's own errors have no codes, so for those the words must do.

import type { ErrorCode } from "../../core/errors.js";
import { nearest } from "../../core/suggest.js";
import { findProgram } from "../../sandbox/machine.js";
import { signaturesOf } from "../../sdk/help/declarations.js";
import type { ScriptFailure } from "../protocol.js";
import { newerBuiltInHint } from "./newer-built-ins.js";

export interface Setting {
  /** The script as it was given. */
  source: string;
  /** Its failing line, up to the failing column. */
  before: string;
  line: string;
  /** The names that it declares. */
  ownNames: string[];
}

const globals =
  "fs search bash git state read write edit replace patch exists glob grep exec path inputs tools help image job scripts sandbox directory worktree tmp console".split(
    " ",
  );
const fsMembers = "lines readBytes list stat mkdir remove move copy transaction undo".split(" ");
const inputsHint =
  "JavaScript reads ${…} inside backticks. To keep it as text, escape it as \\${…}, or pass the text in inputs and use inputs[0].";

const commandHint = "An awaited command gives { stdout, stderr, exitCode }: use its stdout.";

const byCode: Partial<Record<ErrorCode, string>> = {
  CONFLICT: "Read the files that it names, and make the change again.",
  DENIED: "The user's permission rules forbid this. Tell the user if it is needed.",
  INVALID_ARGUMENT: "Correct that argument. In a script, help() gives the SDK's declarations.",
  COMMAND_FAILED: "Mend what the output shows, or pass { check: false } and look at exitCode.",
  LIMIT: "Do the work in smaller parts.",
  UNSUPPORTED: "Use another way; help() lists what there is.",
  ABORTED: "Await each call before the script or its transaction ends.",
  ENOENT: "Check the path, which starts at `directory`. glob() finds files by name.",
  EISDIR: "Give a file's path. fs.list() shows what a folder holds.",
  ENOTDIR: "Check each part of the path with fs.stat().",
  EEXIST: "Check with exists() first, or choose another name.",
  ENOTEMPTY: "fs.remove() takes a folder with all that it holds.",
  EACCES:
    "The file's mode or owner forbids this. Check them with ls -l. A script writes only through the SDK, as with write(), and has no sockets of its own.",
  EMFILE: "Run it again, with fewer runs at once. The user can raise the limit with ulimit -n.",
  ENOSPC: "Free some space on the disk, then run it again.",
  EROFS: "A script can write only through the SDK: use write(), edit(), fs.move(), fs.copy(), fs.remove() or bash().",
};

function looksLikeShell(source: string): boolean {
  const [, program = "", rest = ""] = /^\s*(?:```\w*\s+)?([\w./-]+)(.*)/.exec(source) ?? [];
  if (/^(const|let|var|return|await|async|function|import|if|for|while|type|class|true|false)$/.test(program))
    return false;
  return (
    /^(\s+[^\s=(]|\s*$)/.test(rest) &&
    (program === "cd" || program.startsWith("./") || findProgram(program) !== undefined)
  );
}

function undefinedName(name: string, { line, ownNames }: Setting): string {
  const words = ownNames.filter((word) => word !== name).slice(0, 2_000);
  const interpolated = line.match(/(?<!\\)\$\{[^}]*/g) ?? [];
  if (interpolated.some((part) => part.split(/[^\w$]+/).includes(name))) {
    const meant = /^[A-Z_]+$/.test(name) ? undefined : nearest(name, words);
    return meant ? `${inputsHint} Or did you mean ${meant}?` : inputsHint;
  }
  const member = fsMembers.includes(name) ? name : undefined;
  const near = member ? undefined : nearest(name, [...words, ...globals]);
  const inFs = member ?? (near ? undefined : nearest(name, fsMembers));
  if (/^(join|resolve|dirname|basename|extname|relative)$/.test(name)) return `Did you mean path.${name}?`;
  if (name === "Bun" || name === "Deno") return "Use the globals read(), write(), glob() and bash().";
  if (/^(sleep|delay|wait)$/.test(name)) return "Use await new Promise((done) => setTimeout(done, ms)).";
  if (near || inFs) return `Did you mean ${near ?? `fs.${inFs}`}?`;
  return `Declare or import ${name}. Variables do not last from one run to the next; state does.`;
}

function forScriptError({ name, message }: ScriptFailure, setting: Setting, isParsed: boolean): string {
  const { source, before, line } = setting;
  if ((name === "ReferenceError" || !isParsed) && looksLikeShell(source))
    return 'The script is TypeScript. For a shell command: return await bash("…").';
  if (!isParsed) {
    if (/^\s*(export )?namespace /.test(line))
      return "A script is a function's body, so it cannot hold a namespace. Use an object.";
    if (/\$\{[^}]*$/.test(before) || /template/i.test(message)) return inputsHint;
    return /string/i.test(message)
      ? "A quoted string cannot span lines. Pass long text in inputs."
      : "Correct the syntax there. Text with quotes or backticks is safer in inputs.";
  }
  const tooNew = name === "TypeError" || name === "ReferenceError" ? newerBuiltInHint(message) : undefined;
  if (tooNew) return tooNew;
  const missing = name === "ReferenceError" ? /^(\S+) is not defined|find variable: (\S+)/.exec(message) : null;
  if (missing) return undefinedName(missing[1] ?? missing[2] ?? "", setting);
  if (/call stack/i.test(message)) return "Look for recursion that never ends, or a spread of a very large array.";
  if (name === "SyntaxError" && /JSON/.test(message))
    return "That text is not plain JSON: print its start to see what it is.";
  if (name !== "TypeError") return `Correct the script${line ? " at that line" : ""}, and run it again.`;
  if (/fs\.lines\(/.test(line) && !/for await/.test(line))
    return "Loop over it: for await (const line of fs.lines(path)).";
  if (/\.(text|json|quiet|nothrow|lines) is not a function/.test(message) && /\$`|bash\(/.test(line))
    return commandHint;
  if (/state\.(get|set|has) is not a function/.test(message)) return "state is a plain object: use state.key = value.";
  if (/chdir/.test(line))
    return "The folder cannot be changed: pass { cwd } to bash() and glob(), or give longer paths.";
  if (/\.(isFile|isDirectory) is not a function/.test(message))
    return "isFile and isDirectory are booleans here, not methods.";
  if (
    /\.(trim|split|match|includes|replace)\w* is not a function/.test(message) &&
    /\b(bash|exec|sh)\b|\$`/.test(source) &&
    !source.includes("stdout")
  ) {
    return commandHint;
  }
  const unawaited =
    /(?<!await\s+(?:\w+\.)?|[\w.])((?:fs\.|git\.)\w+|read|glob|grep|bash|exec|exists)[(`]/.exec(
      line.includes("await") ? "" : line,
    ) ?? /=\s*((?:fs\.|git\.)\w+|read|glob|grep|bash|exec|exists)[(`]/.exec(source);
  if (unawaited) return `${unawaited[1]}() returns a Promise: await it first, as in (await ${unawaited[1]}(…)).`;
  return "A value on that line is not what the script expects. Print it, or check it before use.";
}

export function hintFor(failure: ScriptFailure, setting: Setting, isParsed: boolean): string {
  if (failure.hint) return failure.hint;
  const signatures = failure.code === "INVALID_ARGUMENT" ? signaturesOf(failure.message.split("(")[0] ?? "") : [];
  if (signatures.length > 0) return `The call is ${signatures.join(" or ")}.`;
  if (failure.code === "SCRIPT") return forScriptError(failure, setting, isParsed);
  if (/^(ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND)$/.test(failure.code))
    return "A script has no sockets of its own: use fetch() or bash().";
  return byCode[failure.code] ?? "Check what the message names, and run it again.";
}
