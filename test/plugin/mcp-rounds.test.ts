import { expect, onTestFinished, test, vi } from "vitest";
import { formFor } from "../../src/plugin/mcp/elicit.js";
import { Rounds } from "../../src/plugin/mcp/rounds.js";

const request = { permission: "edit", patterns: ["a.txt"], always: ["*"], metadata: {} };
const call = (key?, permission?) => ({
  mcpReq: { signal: new AbortController().signal, requestState: () => key, inputResponses: { permission } },
});
const once = { action: "accept", content: { answer: "once" } };
const done = (text) => ({ content: [{ type: "text", text }] });
const asking = async ({ ask }) => done(await ask(formFor(request, { diffLines: 10 })));

test("a question is put again until it is answered, and its key is good for one answer", async () => {
  const rounds = new Rounds();
  const first = await rounds.call(call(), asking);
  const again = await rounds.call(call(first.requestState), asking);
  expect(again.inputRequests).toEqual(first.inputRequests);
  for (const key of [first.requestState, "made up"]) {
    const reply = await rounds.call(call(key, once), asking);
    expect(reply).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("no longer waiting") }] });
  }
  expect(await rounds.call(call(again.requestState, once), asking)).toEqual(done("allow"));
});

test("a question may wait for ever, but holds up a later call for only 30 s", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const rounds = new Rounds();
  let signal: AbortSignal;
  await rounds.call(call(), (controls) => {
    signal = controls.signal;
    return asking(controls);
  });
  vi.advanceTimersByTime(3_600_000);
  await rounds.call(call(), async () => done("later"));
  vi.advanceTimersByTime(29_000);
  expect(signal.aborted).toBe(false);
  vi.advanceTimersByTime(1_000);
  expect(signal.aborted).toBe(true);
});

test.for([undefined, {}, { answer: "refuse" }, { always: false }])(
  "a form sent back with %j refuses",
  async (content) => {
    const rounds = new Rounds();
    const { requestState, inputRequests } = await rounds.call(call(), asking);
    expect(inputRequests.permission.params.requestedSchema.properties.answer.default).toBe("refuse");
    expect(await rounds.call(call(requestState, { action: "accept", content }), asking)).toEqual(done("refuse"));
  },
);
