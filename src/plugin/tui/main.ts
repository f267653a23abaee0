import { tui } from "./version1.js";
import { setup } from "./version2.js";

/** Loose, so that these declarations need none of OpenCode's packages. */
interface TerminalPlugin {
  id: string;
  tui(api: unknown): Promise<void>;
  setup(context: unknown): () => void;
}

/** The plugin for OpenCode's terminal. Version 1 calls `tui`, and version 2 calls `setup`. */
const plugin: TerminalPlugin = { id: "opencode-code-mode", tui, setup };
export default plugin;
