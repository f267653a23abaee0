import pLimit from "p-limit";
import { CodeModeError, invalid } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { untilAbort } from "../../core/queues.js";
import type { Access } from "../../policy/access.js";
import { mayUse } from "../../policy/needs.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import type { InputOf, OutputOf } from "../operation.js";
import { fetchOperations } from "./contract.js";

type FetchRequest = InputOf<typeof fetchOperations.fetch>;
type FetchReply = OutputOf<typeof fetchOperations.fetch>;

const maxRedirects = 20;

/** What a run's requests share: how many are open, and how many bytes those hold in the host. */
const budgets = new WeakMap<Access, { inTurn: ReturnType<typeof pLimit>; buffered: number }>();

async function bodyOf(response: Response, budget: { buffered: number }): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  try {
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      budget.buffered += chunk.length;
      if (budget.buffered <= limits.fileBytes) continue;
      const message = `the limit for the responses that are open at once is ${inMiB(limits.fileBytes)}.`;
      throw new CodeModeError("LIMIT", message, "Download it with a command, such as curl -o.");
    }
    return Buffer.concat(chunks);
  } finally {
    for (const chunk of chunks) budget.buffered -= chunk.length;
  }
}

/** The request that a redirect leads to, as the Fetch standard has it. */
function redirected(request: FetchRequest, status: number, location: string): FetchRequest {
  const url = new URL(location, request.url);
  const toGet = (status === 303 && request.method !== "HEAD") || (status < 303 && request.method === "POST");
  const leaves = url.origin !== new URL(request.url).origin;
  const headers = request.headers.filter(
    ([name]) =>
      !(leaves && /^(authorization|proxy-authorization|cookie|host)$/i.test(name)) &&
      !(toGet && /^content-/i.test(name)),
  );
  return { ...request, url: url.href, headers, ...(toGet && { method: "GET", data: undefined }) };
}

function networkError(error: unknown): never {
  if (error instanceof CodeModeError) throw error;
  const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
  // Bun has its own names for the system's codes.
  const code =
    cause.code === "ConnectionRefused" ? "ECONNREFUSED" : /^E[A-Z_]+$/.test(cause.code ?? "") ? cause.code : "ENETWORK";
  throw new CodeModeError(
    code as `E${string}`,
    `${cause.message || code}.`,
    "Check the URL, and that the server is up.",
  );
}

function httpUrl(given: string): string {
  const parsed = URL.canParse(given) ? new URL(given) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) throw invalid("only http and https URLs can be fetched.");
  return parsed.href;
}

async function follow(first: FetchRequest, { access, signal }: Pick<Call, "access" | "signal">): Promise<FetchReply> {
  const budget = budgets.get(access) ?? { inTurn: pLimit(64), buffered: 0 };
  budgets.set(access, budget);
  for (let request = first, hops = 0; hops <= maxRedirects; hops++) {
    const url = httpUrl(request.url);
    // Each hop is judged, or an allowed address could lead to a denied one.
    if (hops > 0) await access.simple("webfetch", url, { url });
    const { method, headers, data, redirect } = request;
    const init = { method, headers, body: data, redirect: "manual", signal } as const;
    const { response, body } = await budget.inTurn(async () => {
      const response = await fetch(url, init).catch(networkError);
      return { response, body: await bodyOf(response, budget).catch(networkError) };
    });
    const { status, statusText } = response;
    const location =
      [301, 302, 303, 307, 308].includes(status) && redirect !== "manual" && response.headers.get("location");
    if (!location) return { url, status, statusText, headers: [...response.headers], redirected: hops > 0, data: body };
    if (redirect === "error") throw new CodeModeError("ENETWORK", `it redirects to ${location}.`);
    request = redirected(request, status, location);
  }
  throw new CodeModeError("ELOOP", `it redirects more than ${maxRedirects} times.`);
}

export const fetchHandlers = serve(fetchOperations, {
  async fetch(request, call) {
    call.sandbox.refuseWithoutNetwork();
    const url = httpUrl(request.url);
    return { needs: [mayUse("webfetch", url, { url })], run: () => untilAbort(follow(request, call), call.signal) };
  },
});
