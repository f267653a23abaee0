import { refuseArguments } from "../../core/validate.js";
import type { Context } from "../context.js";
import type { Job } from "./contract.js";
import { jobOperations } from "./contract.js";

export function createJob({ host, calls }: Context): Job {
  return {
    dir: calls.define("job.dir", (...given: unknown[]) => {
      refuseArguments(given);
      return host.call(jobOperations.dir, {});
    }),
    cleanup: calls.define("job.cleanup", (...given: unknown[]) => {
      refuseArguments(given, "It removes this session's own job.");
      return host.call(jobOperations.cleanup, {});
    }),
  };
}
