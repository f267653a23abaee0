// Lays the stored data out as if it had been written here, changing only paths, owners, inodes and file times.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { recordsOf } from "../../jobs/records.js";
import { folder, text } from "../../support/project.js";
import { rewriteHeads } from "../stored.js";

export const archive = fileURLToPath(new URL("stored.tar.gz", import.meta.url));

const storedRoot = "/tmp/project";
const hardLinkedFile = "overwrite/torn.txt";

function relocateJson(json, root) {
  return json.replaceAll(`"${storedRoot}/`, () => JSON.stringify(`${root}/`).slice(0, -1));
}

function relocateHead(head, root) {
  const { uid, gid, ino } = statSync(join(root, hardLinkedFile));
  return relocateJson(head, root)
    .replaceAll(/"owner":\[\d+,\d+\]/g, `"owner":[${uid},${gid}]`)
    .replaceAll(/"inode":\d+/g, `"inode":${ino}`);
}

/**
 * A new copy, with the project at `root`. Each of `runs` has its `id`, and `before`: what the paths that it changed
 * held, as `tree` gives it, or null for those that it made.
 */
export function loadFormat1() {
  const unpacked = folder();
  // With -m every file is new, so no journal is old enough to be pruned.
  execFileSync("tar", ["-xzpmf", archive, "--no-same-owner", "-C", unpacked]);
  const facts = JSON.parse(text(unpacked, "facts.json"));
  const root = join(unpacked, "project");
  mkdirSync(dirname(recordsOf(root)), { recursive: true, mode: 0o700 });
  renameSync(join(unpacked, "records"), recordsOf(root));

  // Journals are written after the project's files, since a half-written file that is newer than its journal is left alone.
  for (const parent of [recordsOf(root, "runs"), join(root, ".agents/jobs", facts.job, "scripts/services")]) {
    for (const name of readdirSync(parent)) {
      const file = join(parent, name);
      const stored = readFileSync(file);
      if (name.endsWith(".journal"))
        writeFileSync(
          file,
          rewriteHeads(stored, (head) => relocateHead(head, root)),
        );
      else writeFileSync(file, relocateJson(`${stored}`, root));
    }
  }
  return { root, ...facts };
}
