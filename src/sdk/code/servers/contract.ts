import * as z from "zod/mini";
import type { Line } from "../../../code/remaining.js";
import type { Moved, RenameReport } from "../../../code/servers/call.js";
import { natural, positive, word } from "../../../core/validate.js";
import { mayChange, mayRead } from "../../../policy/needs.js";
import { operation, returns } from "../../operation.js";
import type { Diagnostic } from "../contract.js";

const mentions = z.array(word);

const declared = { file: word, line: positive, column: natural, name: word, isMember: z.boolean(), mentions };

/** Each also needs `bash` for the server's command, which `useServer` asks for once it has chosen one. */
export const serverOperations = {
  references: operation({
    name: "code.references",
    input: z.strictObject(declared),
    output: returns<Line[]>(),
    needs: ({ file }) => [mayRead(file)],
    keepsFolders: true,
    reach: "projectOrFork",
  }),
  rename: operation({
    name: "code.rename",
    input: z.strictObject({
      ...declared,
      newName: word,
      newNameMentions: mentions,
      wildcards: mentions,
      keepExports: z.boolean(),
    }),
    output: returns<RenameReport>(),
    needs: ({ file }) => [mayRead(file)],
    changes: true,
    reach: "projectOrFork",
  }),
  move: operation({
    name: "code.move",
    input: z.strictObject({ from: word, to: word, mentions }),
    output: returns<Moved>(),
    needs: ({ from, to }) => [mayChange(from, { follow: false }), mayChange(to, { follow: false })],
    changes: true,
    reach: "projectOrFork",
  }),
  diagnostics: operation({
    name: "code.diagnostics",
    input: z.strictObject({ named: z.array(word), listed: z.array(word), isWhole: z.boolean() }),
    output: returns<Diagnostic[]>(),
    needs: () => [],
    keepsFolders: true,
    reach: "projectOrFork",
  }),
};
