// Lays the stored data out as if it had been written here, changing only paths, owners and the times of records.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { filesIn, recordsOf } from "../../jobs/records.js";
import { folder, text } from "../../support/project.js";
import { rewriteHeads } from "../stored.js";

export const archive = fileURLToPath(new URL("stored.tar.gz", import.meta.url));
export const halfWritten = "overwrite/half.txt";

/**
 * A new copy, with the project at `root`. Each of `runs` has its `id`, and `before`: what the paths that it changed
 * held, as `tree` gives it, or null for those that it made.
 */
export function loadFormat2() {
  const unpacked = folder();
  // The files keep their times, which are all that the journal knows of those in the large move.
  execFileSync("tar", ["-xzpf", archive, "--no-same-owner", "-C", unpacked], { stdio: "pipe" });
  const facts = JSON.parse(text(unpacked, "facts.json"));
  const root = join(unpacked, "project");
  const allRecords = dirname(recordsOf(root));
  mkdirSync(allRecords, { recursive: true, mode: 0o700 });
  renameSync(join(unpacked, "records"), recordsOf(root));
  cpSync(join(unpacked, "view"), join(allRecords, "view"), { recursive: true });

  const { uid, gid } = statSync(root);
  const relocate = (json) =>
    json
      .replaceAll('"/tmp/', () => JSON.stringify(`${unpacked}/`).slice(0, -1))
      .replaceAll(/"owner":\[\d+,\d+\]/g, `"owner":[${uid},${gid}]`);

  // Recovery leaves a file alone that is newer than its journal, and this machine's clock may be behind the archive's.
  utimesSync(join(root, halfWritten), new Date(), new Date());
  const services = filesIn(join(root, ".agents/jobs", facts.job, "scripts/services"));
  for (const file of [...filesIn(recordsOf(root, "runs")), recordsOf(root, "first-sight.json"), ...services]) {
    const stored = readFileSync(file);
    writeFileSync(file, file.endsWith(".journal") ? rewriteHeads(stored, relocate) : relocate(`${stored}`));
  }
  return { root, hooks: join(unpacked, "hooks"), ...facts };
}
