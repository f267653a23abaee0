import * as z from "zod/mini";
import { natural, positive, word } from "../../../core/validate.js";
import { mayChange, mayRead } from "../../../policy/needs.js";
import { operation, returns } from "../../operation.js";
import type { Diagnostic, Hit } from "../contract.js";

/** One entry of the `lsp` option, in the shape of OpenCode's setting. */
export interface LanguageServerOption {
  command: string[];
  /** Such as ".py". */
  extensions: string[];
  env?: Record<string, string>;
  initialization?: unknown;
}

/** OpenCode's own `lsp` setting. An entry for a server that it knows may leave out the extensions. */
export type LanguageServerSetting = boolean | Record<string, Partial<LanguageServerOption> & { disabled?: boolean }>;

export type SourceLine = Pick<Hit, "file" | "line" | "content">;

/** A server knows only the files of its own project, so it is shown each one that grep has found. */
const mentions = z.array(word);

/** Where a declaration's name stands. `column` counts UTF-16 units from 0. */
const declared = { file: word, line: positive, column: natural, name: word, isMember: z.boolean(), mentions };

/** Each also needs `bash` for the server's command, which `useServer` asks for once it has chosen one. */
export const serverOperations = {
  references: operation({
    name: "code.references",
    help: { "code.references(name, {file?, line?})": "→ {file, line, content}[]" },
    input: z.strictObject(declared),
    output: returns<SourceLine[]>(),
    needs: ({ file }) => [mayRead(file)],
    keepsFolders: true,
    reach: "projectOrFork",
  }),
  rename: operation({
    name: "code.rename",
    help: {
      "code.rename(name, newName, {file?, line?})": "spares namesakes",
      "code.move(from, to)": "mends imports",
    },
    input: z.strictObject({ ...declared, newName: word, newNameMentions: mentions }),
    output: returns<{ files: string[]; occurrences: number }>(),
    needs: ({ file }) => [mayRead(file)],
    changes: true,
    reach: "projectOrFork",
  }),
  move: operation({
    name: "code.move",
    input: z.strictObject({ from: word, to: word, mentions }),
    /** `mended` has the lines that were changed, by each file's new path. */
    output: returns<{ files: string[]; occurrences: number; mended: [file: string, lines: number[]][] }>(),
    needs: ({ from, to }) => [mayChange(from, { follow: false }), mayChange(to, { follow: false })],
    changes: true,
    reach: "projectOrFork",
  }),
  diagnostics: operation({
    name: "code.diagnostics",
    help: {
      "code.diagnostics(files?)":
        "→ {file, line, message}[], type errors. These four need a language server, except in JS and TS",
    },
    /** `named` must each be checked. Of `listed`, those are that a server takes. */
    input: z.strictObject({ named: z.array(word), listed: z.array(word) }),
    output: returns<Diagnostic[]>(),
    needs: () => [],
    keepsFolders: true,
    reach: "projectOrFork",
  }),
};
