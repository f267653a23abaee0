import * as z from "zod/mini";
import { sandboxFolder, sandboxNames } from "../../jobs/sandboxes/store.js";
import type { JobOperations } from "../../sdk/jobs/operations.js";
import type { Handlers } from "../handler.js";
import { sandboxHandlers } from "./sandboxes.js";
import { scriptHandlers } from "./scripts.js";
import { serviceHandlers } from "./services.js";

export const jobHandlers: Handlers<keyof JobOperations> = {
  "job.dir": { schema: z.object({}), run: async ({ site, session }) => (await site.jobs.open(session)).folder },
  "job.cleanup": {
    schema: z.object({}),
    async run({ site, session, commands }) {
      const job = site.jobs.peek(session);
      if (job) await Promise.all(sandboxNames(job).map((name) => commands.endSandbox(sandboxFolder(job, name))));
      await site.jobs.cleanup(session);
    },
  },
  ...scriptHandlers,
  ...serviceHandlers,
  ...sandboxHandlers,
};
