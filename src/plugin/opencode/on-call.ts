// What the adapters need only for a call of the tool. It is a bundle of its own, which OpenCode's start does not load.

export { eraseRuns, runInView } from "../tui/publish.js";
export { withOnePatch } from "./one-patch.js";
export { toolReplyOf } from "./reply.js";
export { amendCancelled } from "./v1/stops.js";
export { announceStopped } from "./v2/stops.js";
export { withTitle } from "./v2/title.js";
