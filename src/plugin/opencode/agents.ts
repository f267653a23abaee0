// A bundle of its own, which the plugin's entry loads at the first `agent()`.
export { prepareVersion1 } from "./version1-agents.js";
export { prepareVersion2 } from "./version2-agents.js";
