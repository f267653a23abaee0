import { server } from "./opencode/version1.js";
import { setup } from "./opencode/version2.js";

/** The OpenCode plugin. Version 1 calls `server`, and version 2 calls `setup`. */
export default { id: "opencode-code-mode", server, setup };
