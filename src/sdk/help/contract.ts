import * as z from "zod/mini";
import { text } from "../../core/validate.js";
import { operation, returns } from "../operation.js";

export const helpOperations = {
  help: operation({
    name: "help",
    input: z.strictObject({ topic: text.check(z.maxLength(1_000)) }),
    output: returns<string>(),
    needs: () => [],
    keepsFolders: true,
    reach: "projectOrFork",
  }),
};
