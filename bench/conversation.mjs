// A running OpenCode whose model makes one tool call at a time, when it is told to.
import { equal } from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { toolResults } from "../test/support/model.ts";
import { runOpenCode } from "../test/support/opencode.ts";

/** Takes the settings of `runOpenCode`, and resolves when the model has its first request. */
export async function startConversation(settings) {
  const model = new EventEmitter();
  let pid;
  let isOver = false;

  // Each request stays open until `call` or `end` answers it.
  async function replies(body) {
    if (isOver) return "done";
    model.emit("request", { at: performance.now(), results: toolResults(body) });
    const [reply] = await once(model, "reply");
    return reply;
  }
  function onStart(child) {
    pid = child.pid;
  }
  const exit = runOpenCode({ ...settings, replies, onStart, timeout: 3_600_000 });

  async function nextRequest() {
    const next = await Promise.race([once(model, "request"), exit]);
    if (!Array.isArray(next))
      throw new Error(`OpenCode ended early: ${next.stderr}${JSON.stringify(next.events.at(-1))}`);
    return next[0];
  }

  let request = await nextRequest();
  return {
    pid,
    /** Answers with a tool call. Gives the tool's result, and how long the model waited for it. */
    async call(toolCall) {
      const expectedResults = request.results.length + 1;
      const sentAt = performance.now();
      model.emit("reply", toolCall);
      request = await nextRequest();
      equal(request.results.length, expectedResults, "OpenCode's next request lacks the call's result");
      return { ms: request.at - sentAt, result: request.results.at(-1) };
    },
    async end() {
      isOver = true;
      model.emit("reply", "done");
      await exit;
    },
  };
}
