// What differs between OpenCode 1 and 2. Solutions are written, and events are read, in version 1's terms.

const same = (value) => value;

function callInVersion2({ tool, input: { filePath, ...input } }) {
  return { tool: tool === "bash" ? "shell" : tool, input: filePath ? { path: filePath, ...input } : input };
}

function eventFromVersion2(event) {
  if (event.type !== "tool_use") return event;
  const { state } = event.part;
  const input = { ...state.input, filePath: state.input.path, name: state.input.id };
  return { ...event, part: { ...event.part, state: { ...state, input, metadata: state.metadata?.metadata ?? {} } } };
}

/** `suffix` ends the names of its figures' file, its chart and its markers in the docs. */
export const versions = {
  1: { suffix: "", args: (directory) => ["--dir", directory, "--auto"], call: same, event: same },
  2: { suffix: "-2", args: () => ["--auto"], call: callInVersion2, event: eventFromVersion2 },
};
