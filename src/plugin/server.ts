import type { Options } from "../runtime/types.js";
import { server } from "./opencode/v1/plugin.js";
import { setup } from "./opencode/v2/plugin.js";

/** Loose, so that these declarations need none of OpenCode's packages. */
interface Plugin {
  id: string;
  server(input: unknown, options?: Options): Promise<object>;
  setup(context: unknown): Promise<() => Promise<void>>;
}

/** The OpenCode plugin. Version 1 calls `server`, and version 2 calls `setup`. */
const plugin: Plugin = { id: "opencode-code-mode", server, setup };
export default plugin;
