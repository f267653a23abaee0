import type { Target } from "../core/paths.js";
import type { CommandPlace } from "../sandbox/commands.js";
import type { LaunchOptions } from "../sandbox/launcher.js";

/** All that differs from one kind of workspace to another. */
export interface Layout {
  /** Resolves a path as the workspace's own commands would. `follow` is about a link in its last part. */
  locate(path: string, intent: "read" | "change", follow: boolean): Target;
  /** How a command that starts in `cwd` gets to see the tree. */
  commandPlace(cwd: Target | undefined, command: string): CommandPlace;
  /**
   * How a program that only reads, such as git, ripgrep or a language server, gets to see the tree. `launch` is how it
   * would start in the project. Its `cwd` may also be a target's `real`.
   */
  forHelper<Launch extends Omit<LaunchOptions, "env">>(launch: Launch): Launch;
  /** The path under which such a program knows a target's `real`. `locate` is the way back. */
  innerPath(real: string): string;
}

/** For a workspace whose files a helper finds where the host does. */
export const seenInPlace: Pick<Layout, "forHelper" | "innerPath"> = {
  forHelper: (launch) => launch,
  innerPath: (real) => real,
};
