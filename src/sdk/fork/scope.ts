// What a call is given when its envelope names a fork.

import { CodeModeError } from "../../core/errors.js";
import type { ForkSetting } from "../../workspace/forks/layout.js";
import { tmpOf } from "../../workspace/forks/tree.js";
import { forkServices } from "../../workspace/forks/workspace.js";
import type { Envelope } from "../../workspace/recorder.js";
import { fetchOperations } from "../fetch/contract.js";
import type { Call } from "../handler.js";
import type { Operation } from "../operation.js";

type Services = Omit<Call, keyof Envelope>;

export const settingOf = ({ project, sandbox, access, session }: Services): ForkSetting => ({
  project,
  sandbox,
  access,
  sessionTmp: session.tmp,
});

const usualHint = "Call it outside the fork.";
const hints: Record<string, string> = {
  "module.load": 'Import it before the fork. To run the fork\'s own code, use a command, such as bash("node …").',
  "transaction.begin": "Leave it out: a fork whose body throws is discarded whole.",
};

/** Runs `serve` with the fork's services in place of the project's, or refuses the operation. */
export function serveInFork<T>(
  id: string,
  operation: Operation,
  { signal, ...services }: Services & Pick<Envelope, "signal">,
  serve: (services: Services) => Promise<T>,
): Promise<T> {
  const { forks, session, access, recorder, commands, holding, note } = services;
  if (!operation.isPortable && !operation.worksInForks)
    throw new CodeModeError("UNSUPPORTED", "it cannot act on a fork.", hints[operation.name] ?? usualHint);
  const fork = forks.find(session.id, id);
  if (!fork.network && Object.values<Operation>(fetchOperations).includes(operation))
    throw new CodeModeError(
      "DENIED",
      "this fork has no network.",
      "A command in it, such as curl, reaches its loopback.",
    );
  const setting = { ...settingOf(services), writer: forks.writer, recorder, commands, note };
  const own: Services = {
    ...services,
    ...forkServices(fork, { ...setting, asksLater: holding !== undefined }),
    session: { ...session, tmp: tmpOf(fork.tree) },
  };
  return operation.seesHeld ? serve(own) : fork.unasked.whenAgreed(access, () => serve(own), signal);
}
