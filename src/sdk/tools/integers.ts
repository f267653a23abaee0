import { inexactIntegerIn, isInexact } from "../../core/integers.js";

/** What to tell of a tool's result that has lost digits, or will once it is parsed. */
export function inexactIntegerNote(result: unknown): string | undefined {
  if (typeof result === "string") {
    const digits = /^\s*[[{]/.test(result) && inexactIntegerIn(result);
    return digits
      ? "its text has integers past 2^53, which JSON.parse would round. Take their digits from the text."
      : undefined;
  }
  for (const open: [string, unknown][] = [["value", result]]; open.length > 0; ) {
    const [name, value] = open.pop() as [string, unknown];
    if (typeof value === "number" && isInexact(value))
      return `"${name}" is an integer past 2^53, so its last digits may be wrong. Any text that came with it, in $content, is exact.`;
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    for (const [key, member] of Object.entries(value)) open.push([Array.isArray(value) ? name : key, member]);
  }
  return undefined;
}
