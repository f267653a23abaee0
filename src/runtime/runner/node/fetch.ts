import { once } from "node:events";
import type { Context } from "../../../sdk/context.js";

const bodiless = [101, 204, 205, 304];

/** The runner has no network, so the host makes each request, and sends the response whole. */
export function createFetch({ host, calls }: Context): typeof fetch {
  const own = globalThis.fetch;

  async function viaHost(request: Request): Promise<Response> {
    const { url, method, redirect } = request;
    const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    const {
      data,
      url: last,
      redirected,
      ...head
    } = await host.call("fetch", { url, method, redirect, headers: [...request.headers], data: body });
    const response = new Response(bodiless.includes(head.status) ? null : data, head);
    return Object.defineProperties(response, { url: { value: last }, redirected: { value: redirected } });
  }

  /** Undefined once the caller has given up, so that such a request does not hold the run open. */
  const untilAborted = calls.define("fetch", (_: string, request: Request, signal: AbortSignal) =>
    Promise.race([viaHost(request), once(signal, "abort").then(() => undefined)]),
  );

  return async (input, init) => {
    const request = new Request(input, init);
    if (/^(data|blob):/.test(request.url)) return own(request);
    const signal = init?.signal ?? request.signal;
    signal.throwIfAborted();
    return (await untilAborted(request.url, request, signal)) ?? Promise.reject(signal.reason);
  };
}
