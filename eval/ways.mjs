const oneCall = "Do it with one bash call if you can.";
const oneScript = "Do it with the code_mode tool.";

/**
 * `solution` names a task's scripted solution. A live model gets the `instruction` instead. A way with `options` loads
 * the plugin, and the others are its baselines. `denied` are permissions, whose tools OpenCode then does not offer.
 */
export const ways = [
  {
    id: "native",
    title: "native",
    solution: "native",
    instruction:
      "Use the read, grep, glob and edit tools, in parallel where you can, and bash only for plain commands without pipes or scripts.",
  },
  { id: "bash", title: "bash", solution: "bash", instruction: oneCall },
  // It lacks the file tools that `exclusive` hides, so that what hiding them saves is not credited to scripts.
  {
    id: "bashAlone",
    title: "bash alone",
    solution: "bash",
    denied: ["read", "edit", "glob", "grep"],
    instruction: oneCall,
  },
  { id: "codeMode", title: "code_mode", solution: "codeMode", options: {}, instruction: oneScript },
  { id: "exclusive", title: "exclusive", solution: "codeMode", options: { exclusive: true }, instruction: oneScript },
];

export const denialsOf = ({ denied = [] }) => Object.fromEntries(denied.map((name) => [name, "deny"]));
