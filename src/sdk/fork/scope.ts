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

export function servicesInFork(id: string, operation: Operation, services: Services): Services {
  const { forks, session, recorder, note } = services;
  if (!operation.isPortable && !operation.worksInForks)
    throw new CodeModeError("UNSUPPORTED", "it cannot act on a fork.", hints[operation.name] ?? usualHint);
  const fork = forks.find(session.id, id);
  if (!fork.network && Object.values<Operation>(fetchOperations).includes(operation))
    throw new CodeModeError(
      "DENIED",
      "this fork has no network.",
      "A command in it, such as curl, reaches its loopback.",
    );
  return {
    ...services,
    ...forkServices(fork, { ...settingOf(services), writer: forks.writer, recorder, note }),
    session: { ...session, tmp: tmpOf(fork.tree) },
  };
}
