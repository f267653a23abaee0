import type { Context } from "../context.js";
import type { Sdk } from "../sdk.js";
import { helpOperations } from "./contract.js";

export function createHelp({ host, calls }: Context): Sdk["help"] {
  return calls.define("help", (topic = "") => host.call(helpOperations.help, { topic }));
}
