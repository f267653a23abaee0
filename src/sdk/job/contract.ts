import { noInput } from "../../core/validate.js";
import { operation, returns } from "../operation.js";

/** The session's workspace under .agents/jobs. It is made when first needed, and git ignores it. */
export interface Job {
  /** Its absolute path. */
  dir(): Promise<string>;
  /** Stops its services, then removes it with its scripts and sandboxes. */
  cleanup(): Promise<void>;
}

export const jobOperations = {
  dir: operation({ name: "job.dir", input: noInput, output: returns<string>(), needs: () => [] }),
  cleanup: operation({ name: "job.cleanup", input: noInput, output: returns<void>(), needs: () => [] }),
};
