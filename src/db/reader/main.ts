// A reader: it answers the host's requests one at a time, each over a connection of its own.
import { isMainThread, workerData } from "node:worker_threads";
import { toFailure } from "../../core/errors.js";
import { encodeFrame, FrameReader } from "../../core/frames.js";
import { limits } from "../../core/limits.js";
import { settlesWithin } from "../../core/queues.js";
import { clip } from "../../core/text.js";
import { pack, unpack } from "../../core/values.js";
import { dbLimits } from "../limits.js";
import type { Reply, Request, Rows } from "../messages.js";
import { mysql } from "./mysql.js";
import { postgres } from "./postgres.js";
import { askServer, stopServerQuery } from "./server.js";
import { askFile } from "./sqlite.js";
import { endWithHost, watchHost } from "./watchdog.js";

const servers = { mysql, postgres };

async function rowsFor({ source, question }: Request, params: unknown[]): Promise<Rows> {
  if (source.engine !== "sqlite") return askServer(servers[source.engine], source.url, question, params);
  // bwrap sees to this for a confined one.
  if (!source.isConfined) endWithHost(source.hostPid);
  return askFile(source, question, params);
}

async function answer(request: Request, body: Buffer): Promise<void> {
  try {
    const rows = await rowsFor(request, body.length > 0 ? (unpack(body) as unknown[]) : []);
    process.stdout.write(encodeFrame({} satisfies Reply, pack(rows)));
  } catch (error) {
    const failure = toFailure(error);
    process.stdout.write(
      encodeFrame({ failure: { ...failure, message: clip(failure.message, 2_000) } } satisfies Reply),
    );
  }
}

async function leave(): Promise<void> {
  await settlesWithin(stopServerQuery(), dbLimits.connectMs);
  process.exit(0);
}

function serveHost(): void {
  const frames = new FrameReader({ head: 2 * limits.messageBytes, body: limits.fileBytes }, (request, body) => {
    void answer(request as Request, body);
  });
  process.stdin.on("data", (chunk: Buffer) => frames.push(chunk));
  // The host has cancelled the query, or has died.
  process.stdin.on("end", leave);
  process.stdout.on("error", leave);
}

if (isMainThread) serveHost();
else watchHost(workerData);
