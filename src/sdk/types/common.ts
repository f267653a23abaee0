/** The `code` of every error from the SDK: one of ours, or the system's own, such as "ENOENT". */
export type ErrorCode =
  | "DENIED"
  | "INVALID_ARGUMENT"
  | "NO_MATCH"
  | "AMBIGUOUS_MATCH"
  | "COMMAND_FAILED"
  | "LIMIT"
  | "UNSUPPORTED"
  | "ABORTED"
  | "SCRIPT"
  | `E${string}`;

/** An array whose hidden `truncated` tells whether a cap cut it short. */
export type Capped<T> = T[] & { readonly truncated: boolean };
