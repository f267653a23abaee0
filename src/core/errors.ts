import { inMiB, limits } from "./limits.js";

/** The `code` of every error from the SDK: one of ours, or the system's own, such as "ENOENT". */
export type ErrorCode =
  | "DENIED"
  | "INVALID_ARGUMENT"
  | "NO_MATCH"
  | "AMBIGUOUS_MATCH"
  | "COMMAND_FAILED"
  | "CONFLICT"
  | "LIMIT"
  | "UNSUPPORTED"
  | "ABORTED"
  | "SCRIPT"
  | `E${string}`;

/** An error as it crosses a channel. */
export interface Failure {
  code: ErrorCode;
  message: string;
  hint?: string;
}

/** Every error that the SDK throws. `hint` is given where the thrower knows better than the code's usual one. */
export class CodeModeError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

const ownCodes = ["DENIED", "INVALID_ARGUMENT", "NO_MATCH", "AMBIGUOUS_MATCH", "COMMAND_FAILED", "LIMIT"];
export function isErrorCode(code: unknown): code is ErrorCode {
  if (typeof code !== "string") return false;
  return (
    [...ownCodes, "UNSUPPORTED", "ABORTED", "SCRIPT", "CONFLICT"].includes(code) || /^E[A-Z0-9_]{1,60}$/.test(code)
  );
}

export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | null | undefined)?.code;

export const hasCode = (error: unknown, ...codes: string[]): boolean => codes.includes(codeOf(error) as string);

const systemWords: Partial<Record<ErrorCode, string>> = {
  ENOENT: "no such file or folder",
  EISDIR: "it is a folder (directory), not a file",
  ENOTDIR: "part of the path is a file, not a folder",
  EEXIST: "it already exists",
  ENOTEMPTY: "the folder is not empty",
  EACCES: "the system denies access",
  EPERM: "the system does not permit this",
  ELOOP: "too many symbolic links",
  ENAMETOOLONG: "the name is too long",
  ENOSPC: "no space is left on the disk",
  EDQUOT: "the disk quota is used up",
  EROFS: "the file system is read-only",
  E2BIG: "the command line is too long",
  EMFILE: "the limit on open files has been reached",
  ENFILE: "the system's limit on open files has been reached",
};

/** A system error in our words. The system's own name the host's paths, which mean nothing to a script. */
export function systemError(code: ErrorCode, hint?: string): CodeModeError {
  return new CodeModeError(code, `${systemWords[code] ?? "the system refused"} (${code}).`, hint);
}

export function toFailure(error: unknown): Failure {
  if (!(error instanceof Error)) return { code: "SCRIPT", message: String(error) };
  const { code, hint, syscall } = error as Error & { code?: unknown; hint?: string; syscall?: string };
  if (!isErrorCode(code)) return { code: error.name === "AbortError" ? "ABORTED" : "EFAILED", message: error.message };
  return { code, message: syscall && code in systemWords ? systemError(code).message : error.message, hint };
}

export const fromFailure = ({ code, message, hint }: Failure): CodeModeError => new CodeModeError(code, message, hint);

/** The same failure, said of one part of a call, such as one of its files. */
export function errorAbout(subject: string, error: unknown): CodeModeError {
  const { code, message, hint } = toFailure(error);
  return new CodeModeError(code, `${subject}: ${message}`, hint);
}

/** Runs `work`, whose failure then names `subject`, if there is one. */
export function concerning<T>(subject: string | undefined, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw subject === undefined ? error : errorAbout(subject, error);
  }
}

export const invalid = (message: string, hint?: string): CodeModeError =>
  new CodeModeError("INVALID_ARGUMENT", message, hint);

export const cancelledError = (): CodeModeError =>
  new CodeModeError("ABORTED", "it was cancelled by its signal.", "Catch the error where a cancel is expected.");

export const tooMuchChanged = (): CodeModeError =>
  new CodeModeError(
    "LIMIT",
    `the changed files hold more than ${inMiB(limits.fileBytes)}, the limit for one call.`,
    "Change fewer at a time.",
  );

export const staleError = (): CodeModeError =>
  new CodeModeError("ESTALE", "the file keeps changing while it is edited.", "Wait for what is writing it to finish.");

/** Its message without the full stop, to stand inside another sentence. */
export const reasonOf = (error: unknown): string => toFailure(error).message.replace(/\.$/, "");
