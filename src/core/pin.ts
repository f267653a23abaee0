// A confined command can swap a folder for a link after the gate has judged a path, and the host is not confined.
// So the host opens the folder, checks which one it got, and works through that descriptor.
import { closeSync, constants, existsSync, openSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { realOrNothing, targetOf, unlessUnreachable } from "./files.js";
import { below } from "./paths.js";
import { spelled } from "./spelling.js";
import { decodeWithStrays, systemPath } from "./strays.js";

export const canPin: boolean = process.platform === "linux" && existsSync("/proc/self/fd");
/** Linux's flag for a descriptor that only names a place. Node does not export it. */
export const O_PATH = 0o10000000;
const maxOpen = 16;
const open = new Map<string, number>();
/** Where nothing can be pinned: the folders that were found to be real in this turn of the event loop. */
const checked = new Set<string>();

/** Call it after moving or removing a folder. */
export function unpinAll(): void {
  for (const fd of open.values()) closeSync(fd);
  open.clear();
  checked.clear();
}

/** The host reaches a fork's overlay through /proc/PID/root, and the kernel names what lies there without that part. */
export const withoutDoor = (path: string): string => path.replace(/^\/proc\/\d+\/root(?=\/)/, "");

/** `realOrNothing` for a path that may lie in a fork's overlay, which `realpath` would leave at its first step. */
export function realBehindDoor(path: string): string | undefined {
  const door = path.slice(0, path.length - withoutDoor(path).length);
  if (!door) return realOrNothing(path);
  const fd = unlessUnreachable(() => openSync(path, O_PATH));
  if (fd === undefined) return undefined;
  const real = readlinkSync(`/proc/self/fd/${fd}`);
  closeSync(fd);
  return door + real;
}

/** Whether the folder was found to be real in this turn of the event loop. */
export const isPinned = (folder: string): boolean => open.has(folder);

/** Where the disk ignores case, the system may know a folder by whichever name was used first. */
const isSameFolder = (found: string, folder: string): boolean =>
  found === withoutDoor(folder) || spelled(found) === spelled(folder);

const replacedByLink = (): Error =>
  Object.assign(new Error("a folder on the path has been replaced by a link."), { code: "ELOOP" });

/** Without /proc a swap can still come after the check, but a link that is already there is not followed. */
function checkedFolder(folder: string): string {
  if (checked.has(folder)) return folder;
  const real = decodeWithStrays(Buffer.from(realpathSync.native(systemPath(folder), "buffer")));
  if (!isSameFolder(real, folder)) throw replacedByLink();
  if (checked.size === 0) setImmediate(unpinAll);
  checked.add(folder);
  return folder;
}

/** A path to the real `folder` that no later swap can redirect. Use it before the next await. */
export function pinnedFolder(folder: string): string {
  if (!canPin) return checkedFolder(folder);
  let fd = open.get(folder);
  if (fd === undefined) {
    fd = openSync(systemPath(folder), O_PATH | constants.O_DIRECTORY);
    if (!isSameFolder(targetOf(`/proc/self/fd/${fd}`), folder)) {
      closeSync(fd);
      throw replacedByLink();
    }
    for (const [oldest, oldFd] of open) {
      if (open.size < maxOpen) break;
      closeSync(oldFd);
      open.delete(oldest);
    }
    if (open.size === 0) setImmediate(unpinAll);
  }
  // The latest to be used is the last to be closed, so a caller can hold a few at once.
  open.delete(folder);
  open.set(folder, fd);
  return `/proc/self/fd/${fd}`;
}

/** The same for any entry. The caller must not follow a link in the last part. */
export const pinned = (path: string): string | Buffer => systemPath(below(pinnedFolder(dirname(path)), basename(path)));

/** The device and inode of the real `folder`, for a mount's `identity`. */
export function identityOf(folder: string): string {
  const { dev, ino } = statSync(pinnedFolder(folder), { bigint: true });
  return `${dev}:${ino}`;
}
