// Prompts for our own permissions. Of a permission that it does not know, OpenCode shows nothing but the name, and its
// default rules allow it unasked. So the gate applies the user's rules, and the question goes to OpenCode as the name of
// a permission, such as "unconfined: git push". Every agent is given a last rule that asks about such names.

import { randomUUID } from "node:crypto";
import { clip } from "../../core/text.js";
import type { Decision, PermissionRequest } from "../../policy/authority.js";
import { ownPermissions } from "../../policy/own-permissions.js";
import { matches, policyFor, type Rule, ruleFor } from "../../policy/rules.js";

/** What the rules that we add to each agent match. */
export const questionNames = ownPermissions.map((permission) => `${permission}: *`);

const maxDiffChars = 1500;
/** What fits in a small terminal's prompt, which gives no sign that there is more. */
const promptRows = 8;
const promptColumns = 70;

/** A terminal would act on these, and so could hide a part of the question. */
const withoutControls = (text: string): string =>
  text.replace(/[^\P{C}\n\t]/gu, (control) => `\\u{${control.codePointAt(0)?.toString(16)}}`);

function questionOf({ permission, metadata }: PermissionRequest): string {
  const { command, reason, diff } = metadata as Record<string, string | undefined>;
  const parts = [command, reason, diff && clip(diff, maxDiffChars)].filter(Boolean);
  const text = withoutControls(parts.join("\n"));
  const lines = text.split("\n");
  const rows = lines.reduce((sum, line) => sum + Math.ceil((line.length + 1) / promptColumns), 0);
  const warning =
    rows > promptRows ? `(${lines.length} lines, ${text.length} characters: read it in fullscreen)\n` : "";
  return `${permission}: ${warning}${text}`;
}

/** What OpenCode announces of a prompt that it opens. */
export interface OpenedPrompt {
  id: string;
  always?: string[];
  metadata?: Record<string, unknown>;
}

/** OpenCode keeps an "always" for the very question alone, so its patterns are kept here, until OpenCode exits. */
export class OwnPrompts {
  /** One OpenCode may serve several projects, and tells each plugin of all their prompts. */
  readonly #asker = randomUUID();
  readonly #open = new Map<string, Rule[]>();
  readonly #granted: Rule[] = [];

  async ask(
    request: PermissionRequest,
    rules: Rule[],
    show: (question: PermissionRequest) => Promise<Decision>,
  ): Promise<Decision> {
    const { permission, patterns, metadata } = request;
    const isGranted = (pattern: string): boolean =>
      this.#granted.some((rule) => rule.permission === permission && matches(rule.pattern, pattern));
    if (patterns.every(isGranted)) return "allow";
    const question = questionOf(request);
    // A session's own rules come after ours. Where they allow everything, OpenCode would answer in the person's place.
    const policy = policyFor(rules, question);
    if (!patterns.some((pattern) => ruleFor(policy, pattern).action === "ask")) return "deny";
    return show({ ...request, permission: question, metadata: { ...metadata, permission, asker: this.#asker } });
  }

  onOpened({ id, always = [], metadata }: OpenedPrompt): void {
    if (metadata?.asker !== this.#asker) return;
    const permission = String(metadata.permission);
    this.#open.set(
      id,
      always.map((pattern) => ({ permission, pattern, action: "allow" })),
    );
  }

  onAnswered(id: string, reply: string): void {
    if (reply === "always") this.#granted.push(...(this.#open.get(id) ?? []));
    this.#open.delete(id);
  }
}
