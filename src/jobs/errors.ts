type Code = "DENIED" | "INVALID_ARGUMENT" | "COMMAND_FAILED" | "LIMIT" | "UNSUPPORTED" | `E${string}`;

/** The host passes `code` and `hint` on to the script. */
export const failure = (code: Code, message: string, hint?: string): Error =>
  Object.assign(new Error(message), { code, hint });

export const invalid = (message: string, hint?: string): Error => failure("INVALID_ARGUMENT", message, hint);

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
