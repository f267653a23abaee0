// A solution is a generator: it yields a turn's tool calls, gets their results, and returns the answer. So it knows
// only what a model would, and a tool that gives a wrong result makes the answer wrong.
import { sum } from "../test/first-try/lists.mjs";
import { toolResults } from "../test/support/model.ts";
import { runOpenCode } from "../test/support/opencode.ts";
import { versions } from "./versions.mjs";
import { denialsOf } from "./ways.mjs";

const sizeOf = (value) => Buffer.byteLength(JSON.stringify(value));

export async function runScripted(solution, { way, ...settings }) {
  const { call, event } = versions[settings.version];
  const turns = solution(settings.directory);
  let seen = 0;
  let written = 0;
  function replies(request) {
    const results = toolResults(request).slice(seen);
    seen += results.length;
    const { done, value } = turns.next(results);
    const calls = done ? [] : value.map(call);
    written += done ? sizeOf(value) : sum(calls.map(({ input }) => sizeOf(input)));
    return done ? JSON.stringify(value) : calls;
  }
  const setup = way.options ? { options: way.options } : { plugin: false, config: { permission: denialsOf(way) } };
  const run = await runOpenCode({ ...settings, ...setup, replies });
  const sizes = run.requests.map(sizeOf);
  return {
    ...run,
    events: run.events.map(event),
    bytes: { sent: sum(sizes), firstRequest: sizes[0] ?? 0, lastRequest: sizes.at(-1) ?? 0, written },
  };
}
