import type { Options } from "../runtime/types.js";
import { server } from "./opencode/version1.js";
import { setup } from "./opencode/version2.js";

/** Loose, so that these declarations need none of OpenCode's packages. */
interface Plugin {
  id: string;
  server(input: unknown, options?: Options): Promise<object>;
  setup(context: unknown): Promise<() => Promise<void>>;
}

/** The OpenCode plugin. Version 1 calls `server`, and version 2 calls `setup`. */
const plugin: Plugin = { id: "opencode-code-mode", server, setup };
export default plugin;
