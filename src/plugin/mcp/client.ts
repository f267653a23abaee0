// What the client has said of itself: once at the start or, since 2026-07-28, in each request.

import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type Implementation,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";

/** The protocol has no way to ask for these. */
interface Room {
  /** How much of a diff a form can show beside its choices. */
  diffLines: number;
  /** Past this it cuts a result, without knowing which part matters. */
  resultBytes: number;
}

export interface Client extends Room {
  showsForms: boolean;
  hasRoots: boolean;
}

interface Envelope {
  [CLIENT_CAPABILITIES_META_KEY]?: ClientCapabilities;
  [CLIENT_INFO_META_KEY]?: Implementation;
}

/** Codex's form does not scroll, and a model that it does not know gets 12,000 bytes of a result. */
const codexRoom: Room = { diffLines: 7, resultBytes: 10_000 };
/** Gemini CLI cuts at 40,000 characters. */
const usualRoom: Room = { diffLines: 200, resultBytes: 38_000 };

export function clientOf(server: Server, { mcpReq }: ServerContext): Client {
  const envelope = mcpReq.envelope as Envelope | undefined;
  const { elicitation, roots } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
  const { name = "" } = envelope?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion() ?? {};
  return {
    // One that names no mode of elicitation means forms.
    showsForms: elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined),
    hasRoots: roots !== undefined,
    ...(name === "codex-mcp-client" ? codexRoom : usualRoom),
  };
}
