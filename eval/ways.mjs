/** `id` names a task's scripted solution. A live model gets the `instruction` instead. */
export const ways = [
  {
    id: "native",
    title: "native",
    plugin: false,
    instruction:
      "Use the read, grep, glob and edit tools, in parallel where you can, and bash only for plain commands without pipes or scripts.",
  },
  { id: "bash", title: "bash", plugin: false, instruction: "Do it with one bash call if you can." },
  { id: "codeMode", title: "code_mode", plugin: true, instruction: "Do it with the code_mode tool." },
];
