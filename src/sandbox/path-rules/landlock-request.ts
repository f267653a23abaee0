// What the launcher tells the helper that applies Landlock.

import type { PathRules } from "./rules.js";

export interface LandlockRequest extends PathRules {
  /** How many descriptors the program inherits. */
  descriptors: number;
}

/**
 * The helper gets the program's variables with this before each name. One such as NODE_OPTIONS would otherwise have it
 * load code before anything is confined.
 */
export const passedPrefix = "CODE_MODE_PASS_";
