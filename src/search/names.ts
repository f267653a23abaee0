// Names from a scanned folder, always with forward slashes.

export const childName = (folder: string, name: string): string =>
  folder && name ? `${folder}/${name}` : folder + name;

/** Adds every folder on the way to `file`. */
export function addFolders(folders: Set<string>, file: string): void {
  for (let end = file.lastIndexOf("/"); end > 0; end = file.lastIndexOf("/", end - 1)) {
    if (folders.has(file.slice(0, end))) break;
    folders.add(file.slice(0, end));
  }
}

/** Every folder on the way to these files. */
export function foldersOf(files: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const file of files) addFolders(folders, file);
  return folders;
}

export const skippedPlaces = ["node_modules", ".git", "dist", ".agents/jobs"] as const;
export type SkippedPlace = (typeof skippedPlaces)[number];

/** Whether one of these folders is on the way to `name`. The name of a folder must end in a slash. */
export function isInSkipped(name: string, skip: readonly SkippedPlace[]): boolean {
  return skip.some((place) => name.startsWith(`${place}/`) || name.includes(`/${place}/`));
}

/** In a submodule or a linked worktree, `.git` is a file. */
export const skipGlob = (place: SkippedPlace): string => (place === ".git" ? "!**/.git" : `!**/${place}/`);

export const hasExtension = (name: string, extensions: string[] | undefined): boolean =>
  extensions?.some((extension) => name.endsWith(`.${extension}`)) ?? true;

/** A glob for ripgrep that fits the name, and may fit a few others. It needs no escapes, which differ between systems. */
const looseGlob = (name: string): string => name.replace(/[^\w./-]+/g, "*");

/** Of one command line. Windows allows 32,767 characters. */
const mostGlobChars = 20_000;

/** For each of as many scans as it takes, globs that lead ripgrep to these files only. */
export function globsToReach(names: string[]): string[][] {
  const batches: Set<string>[] = [];
  let chars = Infinity;
  for (const name of names) {
    if (chars > mostGlobChars) {
      batches.push(new Set(["!*"]));
      chars = 0;
    }
    const batch = batches.at(-1) as Set<string>;
    const way = Array.from(foldersOf([name]), (folder) => `/${looseGlob(folder)}/`);
    for (const glob of [...way, `/${looseGlob(name)}`]) {
      if (!batch.has(glob)) chars += `--glob=${glob} `.length;
      batch.add(glob);
    }
  }
  return batches.map((batch) => [...batch]);
}

/** Whether a glob with this text fits only this name. */
const isLiteral = (name: string): boolean => !/[\\*?[\]{}\p{Cc}\ufffd]|\s$/u.test(name);

/** Globs that keep ripgrep from as many of these as fit, and from nothing else. Folders end in a slash, and come first. */
export function globsToAvoid(names: string[]): string[] {
  const folders = names.filter((name) => name.endsWith("/")).sort((a, b) => a.length - b.length);
  const files = names.filter((name) => !name.endsWith("/"));
  const globs: string[] = [];
  let chars = 0;
  for (const name of folders.concat(files)) {
    if (!isLiteral(name)) continue;
    chars += `--glob=!/${name} `.length;
    if (chars > mostGlobChars) break;
    globs.push(`!/${name}`);
  }
  return globs;
}
