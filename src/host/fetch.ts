import pLimit from "p-limit";
import * as z from "zod/mini";
import { CodeModeError, invalid } from "../core/errors.js";
import { inMiB, limits } from "../core/limits.js";
import { bytes, text, word } from "../core/validate.js";
import type { FetchReply, FetchRequest } from "../sdk/host.js";
import type { Handlers } from "./handler.js";
import type { Scope } from "./scope.js";

const maxRedirects = 20;

/** What a run's requests share: how many are open, and how many bytes those hold in the host. */
const budgets = new WeakMap<Scope, { inTurn: ReturnType<typeof pLimit>; held: number }>();

async function bodyOf(response: Response, budget: { held: number }): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  try {
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      budget.held += chunk.length;
      if (budget.held <= limits.fileBytes) continue;
      const message = `the limit for the responses that are open at once is ${inMiB(limits.fileBytes)}.`;
      throw new CodeModeError("LIMIT", message, "Download it with a command, such as curl -o.");
    }
    return Buffer.concat(chunks);
  } finally {
    for (const chunk of chunks) budget.held -= chunk.length;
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

async function follow(scope: Scope, first: FetchRequest): Promise<FetchReply> {
  if (!scope.site.network)
    throw new CodeModeError("DENIED", "sandbox.network is off.", "Tell the user if the network is needed.");
  const budget = budgets.get(scope) ?? { inTurn: pLimit(64), held: 0 };
  budgets.set(scope, budget);
  for (let request = first, hops = 0; hops <= maxRedirects; hops++) {
    const parsed = URL.canParse(request.url) ? new URL(request.url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol)) throw invalid("only http and https URLs can be fetched.");
    const url = parsed.href;
    // Each hop is judged, or an allowed address could lead to a denied one.
    await scope.access.simple("webfetch", url, { url });
    const { method, headers, data, redirect } = request;
    const init = { method, headers, body: data, redirect: "manual", signal: scope.signal } as const;
    const { response, body } = await budget.inTurn(async () => {
      const response = await fetch(url, init).catch(networkError);
      return { response, body: await bodyOf(response, budget) };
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

export const fetchHandlers: Handlers<"fetch"> = {
  fetch: {
    schema: z.object({
      url: word,
      method: word,
      headers: z.array(z.tuple([text, text])),
      redirect: z.enum(["follow", "manual", "error"]),
      data: z.optional(bytes),
    }),
    run: follow,
  },
};
