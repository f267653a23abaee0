import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { realOrNothing } from "./files.js";

export const homeFolder = (): string => realOrNothing(homedir()) ?? homedir();

/** A path as a settings file gives it: `~` is the home folder, and a relative path starts at `base`. */
export const expandPath = (path: string, base: string): string => resolve(base, path.replace(/^~(?=\/|$)/, homeFolder));

const xdgDefaults = { CONFIG: ".config", DATA: ".local/share", STATE: ".local/state", CACHE: ".cache" };

export function xdgFolder(kind: keyof typeof xdgDefaults): string {
  const set = process.env[`XDG_${kind}_HOME`];
  return set && isAbsolute(set) ? set : join(homeFolder(), xdgDefaults[kind]);
}
