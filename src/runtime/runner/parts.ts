// Each of these modules is loaded when its function is first called: see scripts/worker-parts.mjs.
export { outlineLines } from "../../code/outline.js";
export { contextOf } from "../../sdk/context.js";
export { forkSummary } from "./format-forks.js";
export { createLoaders, importMetaOf } from "./modules.js";
export { passingEnvironment } from "./node/environment.js";
export { gateNode } from "./node/gate.js";
export { checkFunctions, loadState } from "./state-calls.js";
export { suggestMembers } from "./suggest-members.js";
