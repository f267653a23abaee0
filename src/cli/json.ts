/** JSON for any result: a cycle is named, bytes are base64, and a Map or a Set is a list. */
export function toJson(given: unknown): string {
  const path: unknown[] = [];
  return JSON.stringify(given, function replace(this: Record<string, unknown>, key, value) {
    const original = this[key];
    if (typeof value === "bigint" || original instanceof RegExp) return String(original);
    if (original instanceof Uint8Array) return Buffer.from(original).toString("base64");
    if (typeof value !== "object" || value === null) return value;
    path.length = path.lastIndexOf(this) + 1;
    if (path.includes(value)) return "[Circular]";
    const shown = value instanceof Map || value instanceof Set ? [...value] : value;
    path.push(value, shown);
    return shown;
  });
}
