import { agentHandlers } from "./agent/handler.js";
import { codeHandlers } from "./code/handler.js";
import { serverHandlers } from "./code/servers/handler.js";
import { dbHandlers } from "./db/handler.js";
import { fetchHandlers } from "./fetch/handler.js";
import { forkHandlers } from "./fork/handler.js";
import { fsHandlers } from "./fs/handler.js";
import { gitHandlers } from "./git/handler.js";
import type { Served } from "./handler.js";
import { helpHandlers } from "./help/handler.js";
import { imageHandlers } from "./image/handler.js";
import { jobHandlers } from "./job/handler.js";
import { sandboxHandlers } from "./sandbox/handler.js";
import { scriptHandlers } from "./scripts/handler.js";
import { searchHandlers } from "./search/handler.js";
import { shellHandlers } from "./shell/handler.js";
import { toolHandlers } from "./tools/handler.js";

/** Every namespace's handlers. */
export const sdkHandlers: Served[] = [
  fsHandlers,
  searchHandlers,
  codeHandlers,
  serverHandlers,
  shellHandlers,
  gitHandlers,
  forkHandlers,
  imageHandlers,
  scriptHandlers,
  sandboxHandlers,
  jobHandlers,
  dbHandlers,
  toolHandlers,
  agentHandlers,
  helpHandlers,
  fetchHandlers,
].flat();
