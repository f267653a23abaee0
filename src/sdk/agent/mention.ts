const line =
  "agent(prompt, {schema?, agent?, model?}) → a sub-agent's answer: text, or a value that fits the JSON Schema. Four run at once";

/** Unlike the other mentions, it can differ between sessions. `options` have not been checked yet. */
export const mentionAgent = (hasAgents: boolean, options?: { maxAgents?: number }): string[] =>
  hasAgents && options?.maxAgents !== 0 ? [line] : [];
