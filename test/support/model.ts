// A chat-completions API whose replies are written in advance. Imports nothing of the test runner.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A reply that calls `code_mode`. */
export const script = (code, more = {}) => ({ tool: "code_mode", input: { code, ...more } });

function deltaOf(reply, turn) {
  if (typeof reply === "string") return { content: reply };
  const calls = [reply].flat().map(({ tool, input }, index) => ({
    index,
    id: `call_${turn}_${index}`,
    type: "function",
    function: { name: tool, arguments: JSON.stringify(input) },
  }));
  return { tool_calls: calls };
}

function sendChunk(response, choice, turn) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  const chunk = { id: `chat_${turn}`, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] };
  response.write(`data: ${JSON.stringify(chunk)}\n\n`);
}

function send(response, reply, turn) {
  if (reply.httpStatus) {
    response.writeHead(reply.httpStatus, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: { message: "scripted failure" } }));
    return;
  }
  const delta = { role: "assistant", ...deltaOf(reply, turn) };
  const choices = [{ delta }, { delta: {}, finish_reason: delta.tool_calls ? "tool_calls" : "stop" }];
  for (const choice of choices) sendChunk(response, choice, turn);
  response.end("data: [DONE]\n\n");
}

let turns = 0;

/**
 * Serves `replies` in order, then "done". A reply is a text, a call `{ tool, input }`, a list of calls, a failure
 * `{ httpStatus }`, or a function from the request to one of those. `replies` may itself be one such function.
 * `requests` holds the body of every request except those for a session's title, which offer no tools.
 * With `keepAliveMs`, a request that waits for its reply gets an empty chunk that often, so that no client gives up.
 */
export async function startModel(replies = [], { keepAliveMs } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    try {
      const body = await json(request);
      if (!body.tools?.length) return send(response, "Scripted title", 0);
      requests.push(body);
      const next = typeof replies === "function" ? replies : (replies[requests.length - 1] ?? "done");
      const turn = `${process.pid}_${++turns}`;
      if (keepAliveMs) {
        const timer = setInterval(
          () => response.writableEnded || sendChunk(response, { delta: {} }, turn),
          keepAliveMs,
        );
        response.on("close", () => clearInterval(timer));
      }
      send(response, typeof next === "function" ? await next(body) : next, turn);
    } catch (error) {
      if (!response.headersSent) response.writeHead(400);
      response.end(JSON.stringify({ error: { message: String(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** The text of each tool result in a request: what the model has been told so far. */
export function toolResults(request) {
  return (request?.messages ?? [])
    .filter(({ role }) => role === "tool")
    .map(({ content }) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join("")));
}
