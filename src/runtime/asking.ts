// Sets a run up to gather its changes for one prompt, where `edit` can ask and there is someone to ask.

import pLimit from "p-limit";
import { untilAbort } from "../core/queues.js";
import type { Authority } from "../policy/authority.js";
import { policyFor } from "../policy/rules.js";

/** A host with rules that it does not list may ask about any edit. */
export function mayAskAboutEdits({ ask, review, rules }: Authority): boolean {
  if (!ask) return false;
  return review !== undefined || policyFor(rules, "edit").some(({ action }) => action === "ask");
}

/** For an authority that two gates share: a person still sees one prompt at a time. */
export function askingInTurn(authority: Authority): Authority {
  const { ask } = authority;
  if (!ask) return authority;
  const inTurn = pLimit(1);
  return {
    ...authority,
    ask: (request, signal) =>
      inTurn(() => {
        signal.throwIfAborted();
        return untilAbort(ask(request, signal), signal);
      }),
  };
}
