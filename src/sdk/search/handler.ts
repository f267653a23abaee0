import { scan } from "../../search/scan.js";
import { serve } from "../handler.js";
import { searchOperations } from "./contract.js";

export const searchHandlers = serve(searchOperations, {
  scan: (request, call, [target]) => scan(call, request, target),
});
