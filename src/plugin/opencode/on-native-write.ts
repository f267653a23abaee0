// What is needed only once one of OpenCode's own tools writes a file. OpenCode's start does not load it.

export { openProject } from "../../core/project.js";
export { OutsideWrite } from "../../workspace/journal/outside-write.js";
