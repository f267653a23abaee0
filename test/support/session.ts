// A running OpenCode that ends with its test.
import { expect, onTestFinished } from "vitest";
import { serveOpenCode } from "./opencode.js";

export async function openOpenCode(settings) {
  const host = await serveOpenCode(settings);
  onTestFinished(() => host.close());
  /** The prompt that the session's user is shown next. */
  async function nextAsk(sessionID) {
    await until(async () => (await host.asks(sessionID)).length).toBe(1);
    return (await host.asks(sessionID))[0];
  }
  return { ...host, nextAsk };
}

export const until = (read) => expect.poll(read, { timeout: 60_000, interval: 100 });
