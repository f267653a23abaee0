// A bundle of its own, which OpenCode loads only where the option `exclusive` is set.
export { exclusiveInVersion1 } from "./version1.js";
export { exclusiveInVersion2 } from "./version2.js";
