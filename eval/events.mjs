// Reads what `opencode run --format json` printed.
import { sum, tally } from "../test/first-try/lists.mjs";

export const partsOf = (events, type) => events.filter((event) => event.type === type).map(({ part }) => part);

export function summarise(events) {
  const calls = partsOf(events, "tool_use");
  const steps = partsOf(events, "step_finish");
  return {
    turns: steps.length,
    toolCalls: calls.length,
    tools: tally(calls, ({ tool }) => tool),
    skillLoaded: calls.some(
      ({ tool, state }) => tool === "skill" && state.input.name === "code-mode" && state.status === "completed",
    ),
    tokens: sum(steps.map(({ tokens }) => tokens.input + tokens.output + tokens.reasoning + tokens.cache.write)),
    durationMs: events.length ? events.at(-1).timestamp - events[0].timestamp : 0,
    finalMessage: partsOf(events, "text").at(-1)?.text ?? "",
  };
}

/** Why OpenCode or the provider gave up, if one did. */
export function failureIn({ events, exitCode, stderr }) {
  const error = events.find(({ type }) => type === "error")?.error;
  if (error) return `OpenCode reported: ${error.data?.message ?? error.name}`;
  if (exitCode !== 0) return `OpenCode ended with ${exitCode ?? "a timeout or a signal"}: ${stderr}`;
}

/** The JSON in a final message. A live model may fence it or put a sentence first. */
export function answerIn(message) {
  const fenced = [...message.matchAll(/```(?:json)?\n(.*?)```/gs)].at(-1)?.[1];
  for (const candidate of [message, fenced, message.trim().split("\n").at(-1)]) {
    try {
      return JSON.parse(candidate);
    } catch {
      // Try the next place.
    }
  }
  return message;
}
