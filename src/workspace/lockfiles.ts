const lockfile = /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|.+\.lock)$/;

/** Whether a package manager writes a file of this name. */
export const isLockfile = (name: string): boolean => lockfile.test(name);

const manifests: [lockfile: RegExp, names: string[]][] = [
  [/^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/, ["package.json"]],
  [/^(uv|poetry|pdm|pixi)\.lock$/, ["pyproject.toml", "pixi.toml"]],
  [/^go\.sum$/, ["go.mod"]],
  [/^deno\.lock$/, ["deno.json", "deno.jsonc", "package.json"]],
];

/** The names of the files from which a lockfile of this name is made. None if it is no lockfile. */
export function manifestsOf(name: string): string[] {
  if (!isLockfile(name)) return [];
  // Most are named after their manifest, as Cargo.lock and Gemfile.lock are.
  const stem = name.replace(/\.lock$/, "");
  const alike = ["", ".toml", ".json", ".yaml", ".exs", ".nix"].map((ending) => stem + ending);
  return manifests.find(([lockfile]) => lockfile.test(name))?.[1] ?? alike;
}
