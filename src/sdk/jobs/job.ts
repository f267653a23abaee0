import type { Context } from "../context.js";
import type { Job } from "../types/jobs.js";
import { refuseArguments } from "./scripts.js";

export function createJob({ host, calls }: Context): Job {
  return {
    dir: calls.define("job.dir", (...given: unknown[]) => {
      refuseArguments(given);
      return host.call("job.dir", {});
    }),
    cleanup: calls.define("job.cleanup", (...given: unknown[]) => {
      refuseArguments(given, "It removes this session's own job.");
      return host.call("job.cleanup", {});
    }),
  };
}
