import { accessSync, readlinkSync, type Stats } from "node:fs";
import type { Target } from "../core/paths.js";
import type { FileView } from "./change-set/walk.js";

const fields = [
  ...(["dev", "mode", "nlink", "uid", "gid", "rdev", "blksize", "ino", "size", "blocks"] as const),
  ...(["atimeMs", "mtimeMs", "ctimeMs", "birthtimeMs"] as const),
];

/** What node:fs tells of a path beyond the SDK's `stat`. It throws unless the system allows `access`. */
export function detailsOf(
  { real }: Target,
  stat: Stats,
  access: number,
  view: FileView,
): { real: string; link?: string; numbers: Record<string, number> } {
  if (access !== 0) accessSync(view.at(real), access);
  return {
    real,
    link: stat.isSymbolicLink() ? readlinkSync(view.at(real)) : undefined,
    numbers: Object.fromEntries(fields.map((name) => [name, stat[name]])),
  };
}
