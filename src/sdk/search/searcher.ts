// Gives the search engine the host's scans.

import { hasCode } from "../../core/errors.js";
import type { Searcher } from "../../search/request.js";
import type { Context } from "../context.js";
import { fsOperations } from "../fs/contract.js";
import { searchOperations } from "./contract.js";

export function searcherOf({ host }: Context): Searcher {
  return {
    view: host.view,
    note: host.note,
    async scan(request) {
      try {
        return await host.call(searchOperations.scan, request);
      } catch (error) {
        if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
        return { data: new Uint8Array(), binaries: [], links: [] };
      }
    },
    exists: (path) =>
      host.call(fsOperations.stat, { path, follow: true }).then(
        () => true,
        () => false,
      ),
  };
}
