// Whoever calls `createSdk` wrote its options, so where a model is told to stop, they are told what to pass.

import { clip } from "../core/text.js";
import type { Rule } from "../policy/rules.js";

export function adviceOnDenial(permission: string, pattern: string, rule: Rule): string {
  const allowing = `{ ${JSON.stringify(permission)}: { ${JSON.stringify(clip(pattern, 200))}: "allow" } }`;
  const origin = rule.isDefault ? "That rule is a default. " : "";
  const orAsk = rule.action === "ask" ? ", or decide with the option ask" : "";
  return `${origin}To allow this, add ${allowing} to the option permission${orAsk}.`;
}

export const adviceOnObstacle = (explanation: string): string =>
  `${explanation} The option sandbox: { mode: "off" } runs commands unconfined.`;

export const adviceOnScratch = (path: string, real: string): string =>
  `${path} means ${real} here, because in the sandbox /tmp is the session's scratch folder. ` +
  "To change the real one, add its folder to the option sandbox.allowWrite.";
