import * as z from "zod/mini";
import { bytes, text, word } from "../../core/validate.js";
import { operation, planned, returns } from "../operation.js";

export const fetchOperations = {
  fetch: operation({
    name: "fetch",
    input: z.strictObject({
      url: word,
      method: word,
      headers: z.array(z.tuple([text, text])),
      redirect: z.enum(["follow", "manual", "error"]),
      data: z.optional(bytes),
    }),
    output: returns<{
      url: string;
      status: number;
      statusText: string;
      headers: [string, string][];
      redirected: boolean;
      data: Uint8Array;
    }>(),
    needs: planned,
    keepsFolders: true,
    reach: "projectOrFork",
  }),
};
