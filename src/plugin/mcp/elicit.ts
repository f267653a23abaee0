import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { ignoring } from "../../core/trace.js";
import type { Authority, Decision, PermissionRequest } from "../../policy/authority.js";

const maxPatterns = 20;
const maxDetail = 4000;
/** A person may take any time; this is the longest that a timer can wait. */
const noTimeout = 2 ** 31 - 1;

function question({ permission, patterns, metadata }: PermissionRequest): string {
  const more = patterns.length > maxPatterns ? [`and ${patterns.length - maxPatterns} more`] : [];
  const asking = `A script asks for the "${permission}" permission`;
  const why = metadata.reason ? [`\n${metadata.reason}`] : [];
  const names = [...patterns.slice(0, maxPatterns), ...more, ...why].join("\n");
  const detail = metadata.diff ?? metadata.command;
  if (typeof detail !== "string" || patterns.includes(detail)) return `${asking}:\n${names}`;
  const isCut = detail.length > maxDetail && permission !== "unconfined";
  const shown = isCut ? `${detail.slice(0, maxDetail)}\n(cut short)\n` : detail;
  if (permission === "edit" && metadata.title) return `${asking}, for ${metadata.title}:\n\n${shown}\n${names}`;
  return `${asking}:\n${names}\n\n${shown}`;
}

export function formFor(request: PermissionRequest): ElicitRequestFormParams {
  const always = { type: "boolean", title: `Allow ${request.always.join(", ")} from now on`, default: false } as const;
  return { message: question(request), requestedSchema: { type: "object", properties: { always } } };
}

export function decisionOf(answer?: { action: string; content?: Record<string, unknown> }): Decision {
  if (answer?.action !== "accept") return "refuse";
  return answer.content?.always === true ? "always" : "allow";
}

/** Since 2026-07-28 each request says what its client can do. One that names no mode of elicitation means forms. */
export function showsForms({ mcpReq }: ServerContext): boolean {
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
  const modes = envelope?.[CLIENT_CAPABILITIES_META_KEY]?.elicitation;
  return modes !== undefined && (modes.form !== undefined || modes.url === undefined);
}

/** Asks by a request to the client, as before 2026-07-28. Undefined where it cannot show a form, which leaves nobody to ask. */
export function askByRequest(server: Server): Authority["ask"] {
  if (!server.getClientCapabilities()?.elicitation?.form) return undefined;
  return async (request, signal) => {
    const asking = server.elicitInput(formFor(request), { signal, timeout: noTimeout });
    return decisionOf((await asking.catch(ignoring("asking the client's user"))) ?? undefined);
  };
}
