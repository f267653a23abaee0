import { dirname } from "node:path";
import type { Changer } from "../files/changer.js";
import { absent, type Entry, inodeOf, inspect, inspectQuietly, isSame } from "../files/entry.js";
import type { Journal } from "./journal.js";

/** Makes each path hold its entry, with bytes from `source`. Returns the paths for which that failed. */
export function restore(changer: Changer, source: Journal, wanted: Map<string, Entry>): Set<string> {
  const failed = new Set<string>();
  const parentsFirst = [...wanted].sort(([a], [b]) => a.length - b.length);
  const each = (items: [string, Entry][], work: (real: string, entry: Entry) => void): void => {
    for (const [path, entry] of items) {
      try {
        if (!failed.has(path)) work(path, entry);
      } catch {
        failed.add(path);
      }
    }
  };
  const zone = "project";
  for (const [path, entry] of wanted) if (!source.has(entry) || entry.kind === "other") failed.add(path);

  // A file with several names may have been moved and then changed, and its other names must get their content back.
  const linked = new Map([...wanted.values()].filter(inodeOf).map((entry) => [inodeOf(entry), entry]));
  each(linked.size > 0 ? parentsFirst : [], (real) => {
    const original = linked.get(inodeOf(inspectQuietly(real, 0).entry));
    if (original && source.has(original)) changer.put({ real, zone }, inspect(real), source.load(original));
  });
  // Folders stay open for writing until all that is in them is in place.
  each(parentsFirst, (real) => {
    const now = inspectQuietly(real, 0);
    if (now.entry.kind !== "folder" || (now.entry.mode & 0o700) === 0o700) return;
    changer.put({ real, zone }, now, { entry: { kind: "folder", mode: now.entry.mode | 0o700 } });
  });
  each(parentsFirst.toReversed(), (real, entry) => {
    const now = inspectQuietly(real);
    const isInTheWay = entry.kind === "absent" || (now.entry.kind === "folder") !== (entry.kind === "folder");
    if (isInTheWay && now.stat) changer.put({ real, zone }, now, absent);
  });
  each(parentsFirst, (real, entry) => {
    if (entry.kind === "absent") return;
    const now = inspect(real);
    if (isSame(now.entry, entry) || now.entry.kind === "folder") return;
    if (!now.stat) changer.makeFolders({ real: dirname(real), zone });
    changer.put(
      { real, zone },
      now,
      entry.kind === "folder" ? { entry: { ...entry, mode: entry.mode | 0o700 } } : source.load(entry),
    );
  });
  each(parentsFirst.toReversed(), (real, entry) => {
    const now = entry.kind === "folder" && inspect(real);
    if (now && !isSame(now.entry, entry)) changer.put({ real, zone }, now, { entry });
  });
  return failed;
}
