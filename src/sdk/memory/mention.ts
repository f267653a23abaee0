import { resolve } from "node:path";
import { namesOf, realOrNothing } from "../../core/files.js";
import { worktreeOf } from "../../core/project.js";
import { isMemoryName, memoriesFolder } from "./folder.js";

/** Only the count: a memory's title or text would be anyone's words in the tool's own description. */
export function mentionMemory({ directory }: { directory: string }): string {
  const folder = memoriesFolder(worktreeOf(realOrNothing(directory) ?? resolve(directory)));
  const saved = namesOf(folder).filter(isMemoryName).length;
  const learn = "memory.learn(title, text) keeps a note for later sessions";
  return saved > 0 ? `${learn}; memory.recall(words?) searches them (${saved} at start)` : learn;
}
