import type { Target } from "../core/paths.js";
import type { CommandPlace } from "../sandbox/commands.js";

/** All that differs from one kind of workspace to another. */
export interface Layout {
  /** Resolves a path as the workspace's own commands would. `follow` is about a link in its last part. */
  locate(path: string, intent: "read" | "change", follow: boolean): Target;
  /** How a command that starts in `cwd` gets to see the tree. */
  commandPlace(cwd: Target | undefined, command: string): CommandPlace;
}
