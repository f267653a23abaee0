import { serve } from "../../handler.js";
import { serverOperations } from "./contract.js";

// Most sessions never start a server, so the protocol's libraries wait for the first call.
export const serverHandlers = serve(serverOperations, {
  references: async (input, call, [file]) =>
    (await import("../../../code/servers/references.js")).references(input, call, file),
  rename: async (input, call, [file]) => (await import("../../../code/servers/rename.js")).rename(input, call, file),
  move: async (input, call, [from, to]) => (await import("../../../code/servers/move.js")).move(input, call, from, to),
  diagnostics: async (input, call) => (await import("../../../code/servers/diagnostics.js")).diagnostics(input, call),
});
