// Turns requests into the text that the answering model reads. What it has read once is not shown again.

const pageLength = 24_000;

export function textOf({ content }) {
  if (typeof content === "string") return content;
  return (content ?? []).map((part) => part.text ?? `[${part.type}]`).join("\n");
}

export const section = (title, text) => `===== ${title} =====\n${text}`;

/** Cuts after a line where it can. Joined, the pages are the text. */
export function pagesOf(text) {
  const pages = [];
  let rest = text;
  while (rest.length > pageLength) {
    const lineEnd = rest.lastIndexOf("\n", pageLength - 1) + 1;
    const end = lineEnd > pageLength / 2 ? lineEnd : pageLength;
    pages.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...pages, rest];
}

const isSystem = ({ role }) => role === "system";
const linesOnlyIn = (text, other) => text.split("\n").filter((line) => !other.split("\n").includes(line));

function systemChanges(system, before) {
  if (system === before) return section("System prompt", "The same as before.");
  if (before === undefined) return section("System prompt", system);
  const removed = linesOnlyIn(before, system).map((line) => `- ${line}`);
  const added = linesOnlyIn(system, before).map((line) => `+ ${line}`);
  const changes = [...removed, ...added].join("\n");
  if (!changes || changes.length > system.length / 2) return section("System prompt", system);
  return section("System prompt: the same as before, except for these lines", changes);
}

export class View {
  #definitions = new Map();
  #mainSystem;
  #conversations = new Map();
  #tasks = 0;

  startTask() {
    this.#conversations.clear();
    this.#tasks++;
  }

  /** The text for a request. A sub-agent's conversation is told from the main one by its first message. */
  show({ messages, tools }) {
    const spoken = messages.filter((message) => !isSystem(message));
    const key = JSON.stringify(spoken[0]);
    const isNew = !this.#conversations.has(key);
    if (isNew) this.#conversations.set(key, { number: this.#conversations.size, system: this.#mainSystem, seen: [] });
    const conversation = this.#conversations.get(key);
    const isMain = conversation.number === 0;

    const who = isMain ? "" : `, as sub-agent ${conversation.number}, whose <final> goes to the agent that started it`;
    const parts = [`##### Task ${this.#tasks}${who}${isNew ? ": a new conversation" : ""} #####`];

    const system = messages.filter(isSystem).map(textOf).join("\n");
    if (isNew || system !== conversation.system) parts.push(systemChanges(system, conversation.system));
    if (isMain) this.#mainSystem = system;

    const toolsText = JSON.stringify(tools);
    if (toolsText !== conversation.toolsText) parts.push(...this.#toolChanges(tools));

    const seen = spoken.map((message) => JSON.stringify(message));
    const calls = spoken.flatMap((message) => message.tool_calls ?? []);
    for (const [index, message] of spoken.entries()) {
      if (message.role === "assistant" || seen[index] === conversation.seen[index]) continue;
      const call = calls.find(({ id }) => id === message.tool_call_id);
      parts.push(section(call ? `Result of ${call.function.name}` : "User", textOf(message)));
    }
    Object.assign(conversation, { system, toolsText, seen });
    return parts.join("\n\n");
  }

  #toolChanges(tools) {
    const parts = [];
    for (const { name, description, parameters } of tools.map((tool) => tool.function)) {
      const definition = `${description}\n\nParameters: ${JSON.stringify(parameters)}`;
      if (this.#definitions.get(name) !== definition) parts.push(section(`Tool: ${name}`, definition));
      this.#definitions.set(name, definition);
    }
    const names = tools.map((tool) => tool.function.name).join(", ");
    const note = parts.length < tools.length ? "\nThose that are not defined here are the same as before." : "";
    return [section("Tools", names + note), ...parts];
  }
}
