import type { Server } from "@modelcontextprotocol/server";
import { ignoring } from "../../core/trace.js";
import type { Authority, Decision, PermissionRequest } from "../../policy/authority.js";

const maxPatterns = 20;
const maxDetail = 4000;
/** A person may take any time; this is the longest that a timer can wait. */
const noTimeout = 2 ** 31 - 1;

function question({ permission, patterns, metadata }: PermissionRequest): string {
  const more = patterns.length > maxPatterns ? [`and ${patterns.length - maxPatterns} more`] : [];
  const lines = [`A script asks for the "${permission}" permission:`, ...patterns.slice(0, maxPatterns), ...more];
  const detail = metadata.diff ?? metadata.command;
  if (typeof detail === "string" && !patterns.includes(detail)) {
    lines.push("", detail.length > maxDetail ? `${detail.slice(0, maxDetail)}\n(cut short)` : detail);
  }
  return lines.join("\n");
}

/** Asks the client's user. Undefined where the client cannot show a form, which leaves nobody to ask. */
export function elicitation(server: Server): Authority["ask"] {
  if (!server.getClientCapabilities()?.elicitation?.form) return undefined;
  return async (request, signal): Promise<Decision> => {
    const always = {
      type: "boolean",
      title: `Allow ${request.always.join(", ")} from now on`,
      default: false,
    } as const;
    const answer = await server
      .elicitInput(
        { message: question(request), requestedSchema: { type: "object", properties: { always } } },
        { signal, timeout: noTimeout },
      )
      .catch(ignoring("asking the client's user"));
    if (answer?.action !== "accept") return "refuse";
    return answer.content?.always === true ? "always" : "allow";
  };
}
