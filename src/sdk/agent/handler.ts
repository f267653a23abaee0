import { CodeModeError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import type { Target } from "../../core/paths.js";
import { oneLine } from "../../core/text.js";
import { mayReach, mayUse, type Need } from "../../policy/needs.js";
import { serve } from "../handler.js";
import { agentOperations } from "./contract.js";

function requireFolder({ given, real }: Target): void {
  const stat = lstatOrNothing(real);
  if (!stat) throw new CodeModeError("ENOENT", `directory ${given} does not exist.`);
  if (!stat.isDirectory()) throw new CodeModeError("ENOTDIR", `directory ${given} is not a folder.`);
}

export const agentHandlers = serve(agentOperations, {
  async start(
    { agent = "general", model, schema, directory, ...given },
    { agents, workspace, project, masks, signal },
  ) {
    const prompt = await masks.mask(given.prompt);
    const { provider } = agents;
    const folder = directory === undefined ? undefined : workspace.layout.locate(directory, "read", true);
    const subAgent = await provider.prepare({
      prompt,
      agent,
      model: model && agents.modelFor(model),
      schema,
      directory: folder?.real ?? project.directory,
    });
    const needs: Need[] = folder ? [mayReach(folder.real, { enters: true })] : [];
    needs.push(mayUse(provider.permission, agent, { description: oneLine(prompt, 200), subagent_type: agent }));
    return {
      needs,
      async run() {
        if (folder) requireFolder(folder);
        return agents.start(subAgent, schema !== undefined, signal);
      },
    };
  },
  correct: ({ id, problem }, { agents, signal }) => agents.correct(id, problem, signal),
});
