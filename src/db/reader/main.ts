// A reader: it answers the host's requests one at a time, each over a connection of its own.
import { isMainThread, workerData } from "node:worker_threads";
import { fromFailure, toFailure } from "../../core/errors.js";
import { settlesWithin } from "../../core/queues.js";
import { respond } from "../../core/requests/responder.js";
import { clip } from "../../core/text.js";
import { pack, unpack } from "../../core/values.js";
import { dbLimits } from "../limits.js";
import type { ReaderMethods, Request, Rows } from "../messages.js";
import { mysql } from "./mysql.js";
import { postgres } from "./postgres.js";
import { askServer, stopServerQuery } from "./server.js";
import { askFile } from "./sqlite.js";
import { endWithHost, watchHost } from "./watchdog.js";

const servers = { mysql, postgres };

async function rowsFor({ source, question }: Request, params: unknown[]): Promise<Rows> {
  if (source.engine !== "sqlite") return askServer(servers[source.engine], source.url, question, params);
  if (source.hostPid) endWithHost(source.hostPid);
  return askFile(source, question, params);
}

async function ask(request: Request): Promise<{ rows: Uint8Array }> {
  try {
    const params = request.params?.length ? (unpack(request.params) as unknown[]) : [];
    return { rows: pack(await rowsFor(request, params)) };
  } catch (error) {
    const failure = toFailure(error);
    throw fromFailure({ ...failure, message: clip(failure.message, 2_000) });
  }
}

/** The host has cancelled the query, or has died. */
async function leave(): Promise<void> {
  await settlesWithin(stopServerQuery(), dbLimits.connectMs);
  process.exit(0);
}

if (isMainThread) respond<ReaderMethods>({ ask }, leave);
else watchHost(workerData);
