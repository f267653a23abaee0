// A bundle of its own, which OpenCode loads only where the option `exclusive` is set.
export { exclusiveInVersion1 } from "../v1/exclusive.js";
export { exclusiveInVersion2 } from "../v2/exclusive.js";
