import { connect } from "node:net";
import { CodeModeError } from "../../core/errors.js";
import { until } from "../../core/queues.js";
import type { Service } from "./service.js";

export interface Ready {
  port?: number;
  log?: string;
  timeout: number;
}

/** A service that failed to come up has nothing to shut down, and the run has little time left. */
const abandonGraceMs = 200;

function answers(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: 1_000 });
    const settle = (isOpen: boolean): void => {
      socket.destroy();
      resolve(isOpen);
    };
    // A client that happens to be given the same port connects to itself.
    socket.on("connect", () => settle(socket.localPort !== port));
    socket.on("error", () => settle(false)).on("timeout", () => settle(false));
  });
}

/** "localhost" is either of these, depending on the server. */
export const accepts = async (port: number): Promise<boolean> =>
  (await answers("127.0.0.1", port)) || answers("::1", port);

/** Stops the service if it throws, because the caller then has no id to stop it by. */
export async function awaitReady(service: Service, { port, log, timeout }: Ready, signal: AbortSignal): Promise<void> {
  let isReady = false;
  const isSettled = async (): Promise<boolean> => {
    const hasEnded = service.record.exitCode !== null;
    if (!service.log.hasShownText) isReady = false;
    else if (port === undefined) isReady = await service.isUnderWay();
    else isReady = !hasEnded && (await accepts(port));
    return isReady || hasEnded;
  };
  try {
    await until(isSettled, timeout, signal);
    if (isReady) return;
    const { id, exitCode } = service.record;
    const wanted = [port && `port ${port} accepted`, log && `its log showed ${JSON.stringify(log)}`].filter(Boolean);
    const event = wanted.join(" and ") || "it began";
    const output = service.log.tail.trim().slice(-1_500);
    const shown = output ? `\n${output}` : " It printed nothing.";
    if (exitCode !== null)
      throw new CodeModeError("COMMAND_FAILED", `${id} exited with code ${exitCode} before ${event}.${shown}`);
    throw new CodeModeError(
      "ETIMEDOUT",
      `${id} was stopped: it timed out after ${Math.round(timeout)} ms, before ${event}.${shown}`,
      "Check ready against the output, or raise ready.timeout and the run's timeout.",
    );
  } finally {
    if (!isReady) await service.stop(abandonGraceMs);
  }
}
