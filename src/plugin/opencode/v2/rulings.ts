// OpenCode 2 lists neither its policies nor other plugins' permission hooks. Both act only inside `permission.assert`.

import { randomUUID } from "node:crypto";
import type { PermissionRequest, Ruling } from "../../../policy/authority.js";
import type { Context, Evaluation, ToolContext } from "./api.js";

export const isBlocked = (error: unknown): boolean =>
  (error as { error?: { _tag?: string } }).error?._tag === "Permission.BlockedError";

/** OpenCode's permission service, for one call of the tool. */
export class Rulings {
  /** The calls of ours that must open no prompt, by their ids, and whether OpenCode would have opened one. */
  readonly #unprompted = new Map<string, { wouldAsk: boolean }>();

  constructor(
    private readonly host: Context,
    private readonly context: ToolContext,
  ) {}

  /** Call it for each run: a hook that is added late comes after the others, and so sees their outcome. */
  listen(): Promise<{ dispose(): Promise<void> }> {
    return this.host.permission.hook("evaluate", (evaluation: Evaluation) => {
      const seen = this.#unprompted.get(evaluation.source?.id ?? "");
      if (!seen || evaluation.effect !== "ask") return;
      seen.wouldAsk = true;
      evaluation.effect = "allow";
    });
  }

  assert({ permission, patterns, always, metadata }: PermissionRequest, id = this.context.id): Promise<void> {
    const { sessionID, agent, messageID } = this.context;
    return this.host.permission.assert({
      sessionID,
      agent,
      action: permission === "bash" ? "shell" : permission,
      resources: patterns,
      save: always,
      metadata,
      source: { type: "tool", messageID, id },
    });
  }

  /** For what has no effect, or what the gate has already asked about. A denial holds all the same. */
  async withoutPrompt<T>(work: (context: ToolContext) => Promise<T>): Promise<{ value: T; wouldAsk: boolean }> {
    const id = `${this.context.id}-${randomUUID()}`;
    const seen = { wouldAsk: false };
    this.#unprompted.set(id, seen);
    try {
      const value = await work({ ...this.context, id });
      return { value, wouldAsk: seen.wouldAsk };
    } finally {
      this.#unprompted.delete(id);
    }
  }

  async review(permission: string, patterns: string[]): Promise<Ruling> {
    const request = { permission, patterns, always: [], metadata: {} };
    try {
      const { wouldAsk } = await this.withoutPrompt(({ id }) => this.assert(request, id));
      return { action: wouldAsk ? "ask" : "allow" };
    } catch (error) {
      if (!isBlocked(error)) throw error;
      return { action: "deny", reason: (error as Error).message };
    }
  }
}
