/** A command's variables. Windows ignores case in their names, and of "PATH" and "Path" would keep the first in order. */
export function mergedEnvironment(
  base: Record<string, string>,
  own: Record<string, string>,
  platform: string,
): Record<string, string> {
  if (platform !== "win32") return { ...base, ...own };
  const replaced = new Set(Object.keys(own).map((name) => name.toUpperCase()));
  const kept = Object.entries(base).filter(([name]) => !replaced.has(name.toUpperCase()));
  return { ...Object.fromEntries(kept), ...own };
}
