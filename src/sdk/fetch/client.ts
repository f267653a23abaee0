import { errnoOf } from "../../core/errno.js";
import { CodeModeError } from "../../core/errors.js";
import { callError } from "../calls.js";
import type { Context } from "../context.js";
import { fetchOperations } from "./contract.js";

const bodiless = [101, 204, 205, 304];

/** As in Node, a failure of the network is a TypeError with a cause. Like every error of ours, it has a code too. */
function asFetchError(error: unknown): unknown {
  if (!(error instanceof CodeModeError) || !error.code.startsWith("E")) return error;
  const { code, hint, message, stack } = error;
  const cause = Object.assign(new Error(message), { code, errno: errnoOf(code)?.errno });
  return Object.assign(new TypeError("fetch failed", { cause }), { code, hint, stack });
}

/** The runner has no network, so the host makes each request, and sends the response whole. */
export function createFetch({ host, calls }: Context): typeof fetch {
  const own = globalThis.fetch;

  async function viaHost(request: Request, signal: AbortSignal): Promise<Response> {
    const { url, method, redirect } = request;
    const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    const {
      data,
      url: last,
      redirected,
      ...head
    } = await host.call(
      fetchOperations.fetch,
      { url, method, redirect, headers: [...request.headers], data: body },
      signal,
    );
    const response = new Response(bodiless.includes(head.status) ? null : data, head);
    return Object.defineProperties(response, { url: { value: last }, redirected: { value: redirected } });
  }

  /** Undefined once the caller has given up, which the standard reports with the signal's own reason. */
  const untilAborted = calls.define("fetch", (_: string, request: Request, signal: AbortSignal) =>
    viaHost(request, signal).catch((error) => (signal.aborted ? undefined : Promise.reject(error))),
  );

  return async (input, init) => {
    const request = new Request(input, init);
    if (/^(data|blob):/.test(request.url)) return own(request);
    for (const name of ["dispatcher", "integrity"] as const) {
      if (!init?.[name]) continue;
      const refusal = new CodeModeError(
        "UNSUPPORTED",
        `the option "${name}" is not available in a script.`,
        "Leave it out.",
      );
      throw callError("fetch", request.url, refusal);
    }
    const signal = init?.signal ?? request.signal;
    signal.throwIfAborted();
    const response = await untilAborted(request.url, request, signal).catch((error) => {
      throw calls.failed(asFetchError(error));
    });
    return response ?? Promise.reject(signal.reason);
  };
}
