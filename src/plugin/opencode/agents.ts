// A bundle of its own, which the plugin's entry loads at the first `agent()`.
export { prepareSubAgentInVersion1 } from "./v1/agents.js";
export { prepareSubAgentInVersion2 } from "./v2/agents.js";
