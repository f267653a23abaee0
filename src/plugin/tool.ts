import { argumentHelp } from "../runtime/description.js";
import type { CodeModeToolArgs } from "../runtime/types.js";

export const toolName = "code_mode";

export type Argument = { description: string } & (
  | { type: "string" | "number" }
  | { type: "array"; items: { type: "string" } }
);

const properties: Record<keyof CodeModeToolArgs, Argument> = {
  code: { type: "string", description: argumentHelp.code },
  inputs: { type: "array", items: { type: "string" }, description: argumentHelp.inputs },
  description: { type: "string", description: argumentHelp.description },
  timeout: { type: "number", description: argumentHelp.timeout },
  maxMemoryDeltaMb: { type: "number", description: argumentHelp.maxMemoryDeltaMb },
  maxOutputLines: { type: "number", description: argumentHelp.maxOutputLines },
};

/** Only tells the model what to pass. The runtime does the checking, so every host gives the same messages. */
export const argumentSchema = { type: "object" as const, properties, required: ["code"] };
