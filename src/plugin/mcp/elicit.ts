// An `ask` as a form for the client's user. Some clients show a form's only field as the question, and choose its default on Enter.

import type { ElicitRequestFormParams, Server } from "@modelcontextprotocol/server";
import { clip, count } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { Decision, PermissionRequest } from "../../policy/authority.js";
import type { Client } from "./client.js";

export type ShowForm = (form: ElicitRequestFormParams, signal?: AbortSignal) => Promise<Decision>;

const maxNames = 8;
const maxLineChars = 200;
/** A person may take any time; this is the longest that a timer can wait. */
const noTimeout = 2 ** 31 - 1;

function listOf(names: string[]): string {
  const more = names.length > maxNames ? ` and ${names.length - maxNames} more` : "";
  return names.slice(0, maxNames).join(", ") + more;
}

/** A command is never cut, since its end may be what matters. */
function questionOf({ permission, patterns, metadata }: PermissionRequest): { question: string; subject: string } {
  const { command } = metadata;
  if (typeof command === "string") {
    const where = permission === "unconfined" ? " outside the sandbox" : "";
    return { question: `Let the script run this command${where}?`, subject: command };
  }
  const question =
    permission === "edit"
      ? `Let the script change ${count(patterns.length, "file")}?`
      : `Give the script the permission "${permission}"?`;
  return { question, subject: listOf(patterns) };
}

function startOf(diff: string, maxLines: number): string {
  const lines = diff.trimEnd().split("\n");
  const shown = lines.slice(0, maxLines).map((line) => clip(line, maxLineChars));
  if (lines.length > maxLines) shown.push(`(and ${count(lines.length - maxLines, "more line")})`);
  return shown.join("\n");
}

export function formFor(request: PermissionRequest, { diffLines }: Pick<Client, "diffLines">): ElicitRequestFormParams {
  const { permission, always, metadata } = request;
  const { question, subject } = questionOf(request);
  const diff = typeof metadata.diff === "string" && startOf(metadata.diff, diffLines);
  const scope = always.includes("*") ? `every "${permission}"` : listOf(always);
  const oneOf = [
    { const: "refuse", title: "Refuse" },
    { const: "once", title: "Allow once" },
    { const: "always", title: `Always allow ${scope} in this session` },
  ];
  return {
    message: [`${question} ${subject}`, metadata.reason, diff].filter(Boolean).join("\n\n"),
    requestedSchema: {
      type: "object",
      properties: { answer: { type: "string", title: question, oneOf, default: "refuse" } },
      required: ["answer"],
    },
  };
}

/** A form that comes back without a choice is no consent. */
export function decisionOf(reply?: { action: string; content?: Record<string, unknown> }): Decision {
  const answer = reply?.action === "accept" ? reply.content?.answer : undefined;
  if (answer === "once") return "allow";
  return answer === "always" ? "always" : "refuse";
}

/** Asks by a request to the client, as before 2026-07-28. */
export const askByRequest =
  (server: Server): ShowForm =>
  async (form, signal) => {
    const asking = server.elicitInput(form, { signal, timeout: noTimeout });
    return decisionOf((await asking.catch(ignoring("asking the client's user"))) ?? undefined);
  };
