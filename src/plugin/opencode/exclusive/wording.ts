// OpenCode has a prompt for each family of models, and each tells the model to use tools that are now hidden.
// Only OpenCode's own text comes here, never the user's.

import { toolName } from "../../tool.js";

const fileTool = "(?:read|edit|write|glob|grep|patch|ls)";
const fileToolMentions = [
  new RegExp(`[\`']${fileTool}[\`']`),
  new RegExp(`\\b${fileTool}(?: file| search)? tools?\\b`, "i"),
  new RegExp(`tool_call: ${fileTool}\\b`),
  /\b(?:apply_patch|Glob|Grep|grep (?:and|or) glob)\b/,
  // A capital within a sentence makes the verb a name.
  /[a-z,] (?:Read|Edit|Write)\b/,
  /\b(?:dedicated|specialized) tools\b/,
  // About how the shell tool's output is drawn.
  /\bcommands with separators\b/,
];
const shellToolMention =
  /(?:the )?(?:[`'](?:bash|shell)[`']|\b(?:bash|shell)(?= tool))(?: tool\b)?|\bBash\b|(?<=tool_call: )(?:bash|shell)\b/g;

const namesFileTool = (text: string): boolean => fileToolMentions.some((mention) => mention.test(text));

/** What follows such a sentence in its line is mostly about the same tool. No line is left if it was the first. */
function upToFileTool(line: string): string[] {
  const sentences = line.split(/(?<=\D[.!?]) (?=[A-Z`])/);
  const first = sentences.findIndex(namesFileTool);
  if (first < 0) return [line];
  return first === 0 ? [] : [sentences.slice(0, first).join(" ")];
}

/** Drops the advice and the examples for file tools. What is said of the shell tool holds for ours. */
export function withoutNativeTools(text: string): string {
  return text
    .replace(/<example>.*?<\/example>\n*/gs, (example) => (namesFileTool(example) ? "" : example))
    .split("\n")
    .flatMap(upToFileTool)
    .join("\n")
    .replace(shellToolMention, toolName);
}
