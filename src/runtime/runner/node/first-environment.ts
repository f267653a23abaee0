/** `process.env` as the script found it. */
export const atStart: Record<string, unknown> = {};

/** Call it just before the script starts. */
export function rememberEnvironment(): void {
  Object.assign(atStart, process.env);
}
