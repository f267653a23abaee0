// A bundle of its own, which the plugin's entry loads at the first `agent()`.
export { prepareVersion1 } from "./v1/agents.js";
export { prepareVersion2 } from "./v2/agents.js";
