import { getSystemErrorMap } from "node:util";

/** The number and the words that Node gives a system's code. On Windows the number is not the one in `os.constants`. */
export function errnoOf(code: string): { errno: number; words: string } | undefined {
  for (const [errno, [name, words]] of getSystemErrorMap()) if (name === code) return { errno, words };
  return undefined;
}
