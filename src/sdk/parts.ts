// In a worker, each of these modules is loaded when its function is first called: see scripts/worker-parts.mjs.
export { createAgent } from "./agent/client.js";
export { createCode } from "./code/client.js";
export { createDb } from "./db/client.js";
export { createForks } from "./fork/client.js";
export { createFs } from "./fs/client.js";
export { createGit } from "./git/client.js";
export { createHelp } from "./help/client.js";
export { createImage } from "./image/client.js";
export { createJob } from "./job/client.js";
export { createMemory } from "./memory/client.js";
export { nodeCrypto, nodeOs } from "./node-modules.js";
export { createSandboxes } from "./sandbox/client.js";
export { createScripts } from "./scripts/client.js";
export { createSearch } from "./search/client.js";
export { createShell } from "./shell/client.js";
export { createTools } from "./tools/client.js";
