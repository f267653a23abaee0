// Calls of OpenCode's own tools, in version 1's terms.

export const bash = (command) => ({ tool: "bash", input: { command } });
export const read = (filePath) => ({ tool: "read", input: { filePath } });
export const grep = (pattern) => ({ tool: "grep", input: { pattern } });
export const replaceAll = (filePath, oldString, newString) => ({
  tool: "edit",
  input: { filePath, oldString, newString, replaceAll: true },
});

/** The same call in the terms of that version of OpenCode. */
export function callIn(version, call) {
  if (version === 1) return call;
  const { filePath, ...input } = call.input;
  return { tool: call.tool === "bash" ? "shell" : call.tool, input: filePath ? { path: filePath, ...input } : input };
}
