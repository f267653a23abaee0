import { codeOperations } from "./code/contract.js";
import { serverOperations } from "./code/servers/contract.js";
import { fetchOperations } from "./fetch/contract.js";
import { forkOperations } from "./fork/contract.js";
import { fsOperations } from "./fs/contract.js";
import { gitOperations } from "./git/contract.js";
import { helpOperations } from "./help/contract.js";
import { imageOperations } from "./image/contract.js";
import { jobOperations } from "./job/contract.js";
import type { Operation } from "./operation.js";
import { sandboxOperations } from "./sandbox/contract.js";
import { scriptOperations } from "./scripts/contract.js";
import { searchOperations } from "./search/contract.js";
import { shellOperations } from "./shell/contract.js";
import { toolOperations } from "./tools/contract.js";

/** Every namespace's operations, in the order in which the tool's description names them. */
const contracts: Record<string, Operation>[] = [
  fsOperations,
  searchOperations,
  codeOperations,
  serverOperations,
  shellOperations,
  gitOperations,
  forkOperations,
  imageOperations,
  scriptOperations,
  sandboxOperations,
  jobOperations,
  toolOperations,
  helpOperations,
  fetchOperations,
];

/** Each call's signature, and what follows it. The plugin's entry is built with the value alone, to stay small. */
export const callHelp: [string, string][] = contracts.flatMap((operations) =>
  Object.values(operations).flatMap(({ help = {} }) => Object.entries(help)),
);
