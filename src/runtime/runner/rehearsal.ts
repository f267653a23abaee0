// A fresh worker has compiled nothing, and cold code is several times slower. So while it waits for its script, it
// runs the SDK's busiest paths against a host that only pretends. Its only real effects are on our own files: it reads
// two, and has one searched and parsed.

import { basename, dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { runInThisContext } from "node:vm";
import { encodeFrame } from "../../core/frames.js";
import { pack } from "../../core/values.js";
import type { Policy } from "../../policy/rules.js";
import { type Context, contextOf } from "../../sdk/context.js";
import type { LocalAccess } from "../../sdk/host.js";
import { searchOperations } from "../../sdk/search/contract.js";
import { shellOperations } from "../../sdk/shell/contract.js";
import type { ScanRequest } from "../../search/scan.js";
import { nothingPassedOver } from "../../search/survey-types.js";
import { liftData, type Programs } from "../protocol.js";
import { format } from "./format.js";
import { installGlobals } from "./globals.js";

const rounds = 40;
const everywhere = { allowMultiple: true };

const policy = (...patterns: string[]): Policy => [
  { permission: "*", pattern: "*", action: "allow" },
  ...patterns.map((pattern) => ({ permission: "*", pattern, action: "ask" as const })),
];

function pretend(name: string, request: unknown): unknown {
  const { value, body } = liftData(request);
  encodeFrame({ name, request: value }, body);
  if (name === shellOperations.run.name)
    return { data: Buffer.from("out"), split: 3, exitCode: 0, durationMs: 1, timedOut: false, truncated: false };
  if (name === searchOperations.survey.name) return nothingPassedOver;
  if (name !== searchOperations.scan.name) return undefined;
  const lines = (request as ScanRequest).lines ? "12:a needle\n\n" : "";
  return {
    data: Buffer.from(Array.from({ length: 100 }, (_, n) => `./src/part/file${(n * 37) % 100}.ts\0${lines}`).join("")),
  };
}

export interface Rehearsal {
  ownFile: string;
  programs?: Programs;
  /** Whether the script has come. The rehearsal then stops at its next pause. */
  isOver(): boolean;
  /** Keeps that script's run from ending, which would leave a process behind. */
  holdRun(work: () => Promise<unknown>): Promise<unknown>;
}

/** With `programs` it really searches. Without, "ask" sends each search to the pretended host. */
function sdkIn(directory: string, programs?: Programs): [ReturnType<typeof installGlobals>, Context] {
  const searches = programs ? policy() : policy("*");
  const policies = { read: policy("*.env", "*.env.*"), glob: searches, grep: searches };
  const local: LocalAccess = { patternRoot: directory, policies, hidden: "\0", ripgrep: "", isGit: true, ...programs };
  const view = { directory, worktree: directory, tmp: directory, sessionID: "", local };
  const context = contextOf({ view, send: async (name, request) => pretend(name, request), note() {} });
  return [installGlobals({ view, calls: context.calls, context: () => context, inputs: () => [] }, {}), context];
}

export async function rehearse({ ownFile, programs, isOver, holdRun }: Rehearsal): Promise<void> {
  const directory = dirname(ownFile);
  const file = basename(ownFile);
  const pause = (): Promise<boolean> => nextTurn().then(isOver);
  for (let round = 0; round < rounds && !isOver(); round++) {
    const [sdk, context] = sdkIn(directory);
    const { read, edit, glob, grep, bash } = sdk;
    for (let n = 0; n < 60; n++) await read(file);
    if (await pause()) return;
    // Of two at once, one is sent by itself and one is gathered.
    for (let n = 0; n < 4; n++)
      await Promise.all([file, "boot.cjs"].map((name) => edit(name, '"use strict"', '"use strict" ', everywhere)));
    if (await pause()) return;
    const results = [
      await glob(round % 2 ? "**/*.ts" : "**/*.{ts,js}*"),
      await grep(round % 2 ? "needle" : /ne+dle/),
      await bash("true"),
    ];
    for (const path of results[0] as string[]) context.local.mayRead(`${directory}/${path}`);
    if (round < 2) pack([results.map(format), format(await runInThisContext("(async () => 1)")())]);
    await context.calls.pending.drained();
    // Reading a member loads its code.
    for (const name of round === 0 ? Object.keys(sdk.sdk) : []) {
      if (await pause()) return;
      if (name !== "state") Reflect.get(sdk, name);
    }
  }
  if (!programs || (await pause())) return;
  // A thread's first child process costs it 3 ms more than its second.
  const [{ glob }] = sdkIn(directory, programs);
  await holdRun(() => glob("*.cjs", { gitignore: false }));
}
