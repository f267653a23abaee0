// The lines of the tool's description that depend on the options or the project. The plugin's entry holds all of this.
import { attempt } from "../core/trace.js";
import type { DbOptions } from "./db/contract.js";
import { mentionDb } from "./db/mention.js";
import { mentionMemory } from "./memory/mention.js";

/** The host's options, not yet checked. */
export type MentionSetting = DbOptions & { directory: string };

/** Each gives its line, or nothing where its calls cannot work. */
const mentions: ((setting: MentionSetting) => string | undefined)[] = [mentionDb, mentionMemory];

/** Call it once, at start: a description that changed in a session would spoil the model's prompt cache. */
export function mentionsFor(setting: MentionSetting): string[] {
  return mentions.flatMap(
    (mention) => attempt("describing the tool, with options that a run reports", () => mention(setting)) ?? [],
  );
}
