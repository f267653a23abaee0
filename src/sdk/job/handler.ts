import { sandboxFolder, sandboxNames } from "../../jobs/sandboxes/store.js";
import { serve } from "../handler.js";
import { jobOperations } from "./contract.js";

export const jobHandlers = serve(jobOperations, {
  dir: async (_, { jobs, session }) => (await jobs.open(session)).folder,
  async cleanup(_, { jobs, session, commands }) {
    const job = jobs.peek(session);
    if (job) await Promise.all(sandboxNames(job).map((name) => commands.endSandbox(sandboxFolder(job, name))));
    await jobs.cleanup(session);
  },
});
