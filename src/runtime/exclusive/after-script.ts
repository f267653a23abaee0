import { dirname } from "node:path";
import { mapInSlices } from "../../core/queues.js";
import { ignoring } from "../../core/trace.js";
import type { Call } from "../../sdk/handler.js";
import type { ExclusiveDuties } from "./duties.js";
import { formatFiles } from "./formatting.js";
import { pointOutInstructions } from "./instructions.js";
import type { Reads } from "./read-tally.js";

/** Call it once a script has come to its own end and its changes have landed, while commands can still start. */
export async function afterScript(
  duties: ExclusiveDuties,
  reads: Reads | undefined,
  written: string[],
  services: Call,
): Promise<void> {
  if (written.length > 0) {
    // A formatter sees only the disk.
    const making = services.workspace.withDisk(async () => true, services.signal);
    const isOnDisk = await making.catch(ignoring("making pending changes, which the run reports"));
    if (!isOnDisk) return;
  }
  const folders = [...(reads?.folders ?? []), ...(await mapInSlices(written, (file) => dirname(file)))];
  await pointOutInstructions(folders, duties.pointedOut, services).catch(ignoring("looking for AGENTS.md"));
  await formatFiles(written, duties, services);
}
