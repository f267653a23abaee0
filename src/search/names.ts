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

const inSkippedPlace = new RegExp(`(?:^|/)(?:${skippedPlaces.join("|").replaceAll(".", "\\.")})(?=/)`);

/** The outermost folder on the way to `name` that searches skip. */
export function skippedFolderOf(name: string): string | undefined {
  const match = inSkippedPlace.exec(name);
  return match ? name.slice(0, match.index + match[0].length) : undefined;
}

/** A glob for ripgrep that fits the name, and may fit a few others. It needs no escapes, which differ between systems. */
export const looseGlob = (name: string): string => name.replace(/[^\w./-]+/g, "*");

/** Of one command line. Windows allows 32,767 characters. */
const mostGlobChars = 20_000;

/** For each of as many scans as it takes, globs that lead ripgrep to these files only. A name that ends in a slash is a whole folder. */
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
    for (const glob of [...way, `/${looseGlob(name)}${name.endsWith("/") ? "**" : ""}`]) {
      if (!batch.has(glob)) chars += `--glob=${glob} `.length;
      batch.add(glob);
    }
  }
  return batches.map((batch) => [...batch]);
}

/** Globs that keep ripgrep out of as many of these folders as fit, and out of no other. */
export function globsToAvoid(names: string[]): string[] {
  let chars = 0;
  const globs = names.filter((name) => name.endsWith("/") && looseGlob(name) === name).map((name) => `!/${name}`);
  return globs.filter((glob) => {
    chars += `--glob=${glob} `.length;
    return chars < mostGlobChars;
  });
}
