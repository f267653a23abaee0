export interface AgentMentionSetting {
  /** Whether the host, or the option `agent`, answers. */
  hasAgents: boolean;
  maxAgents?: number;
}

export function mentionAgent({ hasAgents, maxAgents }: AgentMentionSetting): string | undefined {
  if (!hasAgents || maxAgents === 0) return undefined;
  return "agent(prompt, {schema?, agent?, model?}) → a sub-agent's answer: text, or a value that fits the JSON Schema. Four run at once";
}
