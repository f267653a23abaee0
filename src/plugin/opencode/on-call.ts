// What the adapters need only once the tool has been called. It is a bundle of its own, which OpenCode's start does not load.

export { eraseRuns, runInView } from "../tui/publish.js";
export { drawable } from "./one-patch.js";
export { present } from "./reply.js";
export { amendCancelled } from "./version1-stops.js";
export { announceStopped } from "./version2-stops.js";
export { titled } from "./version2-title.js";
