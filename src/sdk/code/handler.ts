import { printTree, scanCopies } from "../../code/ast-grep.js";
import { serve } from "../handler.js";
import { codeOperations } from "./contract.js";

export const codeHandlers = serve(codeOperations, {
  scan: async (request, call) => ({ data: await scanCopies(request, call) }),
  tree: ({ language, pattern }, call) => printTree(language, pattern, call),
});
