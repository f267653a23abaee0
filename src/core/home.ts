import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { realOrNothing } from "./files.js";

export const homeFolder = (): string => realOrNothing(homedir()) ?? homedir();

const xdgDefaults = { CONFIG: ".config", DATA: ".local/share", STATE: ".local/state", CACHE: ".cache" };

export function xdgFolder(kind: keyof typeof xdgDefaults): string {
  const set = process.env[`XDG_${kind}_HOME`];
  return set && isAbsolute(set) ? set : join(homeFolder(), xdgDefaults[kind]);
}
