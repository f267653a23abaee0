// Lays the stored data out as if it had been written here, changing only paths, owners, inodes and file times.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { recordsOf } from "../../jobs/records.js";
import { folder, text } from "../../support/project.js";

export const archive = fileURLToPath(new URL("stored.tar.gz", import.meta.url));

const storedRoot = "/tmp/project";
const hardLinkedFile = "overwrite/torn.txt";
const prefixBytes = 8;

function relocateJson(json, root) {
  return json.replaceAll(`"${storedRoot}/`, () => JSON.stringify(`${root}/`).slice(0, -1));
}

function relocateHead(head, root) {
  const { uid, gid, ino } = statSync(join(root, hardLinkedFile));
  return relocateJson(head, root)
    .replaceAll(/"owner":\[\d+,\d+\]/g, `"owner":[${uid},${gid}]`)
    .replaceAll(/"inode":\d+/g, `"inode":${ino}`);
}

/** A frame is the lengths of its head and its body, then each of them. Bodies are kept byte for byte. */
function relocateJournal(journal, root) {
  const parts = [];
  let start = 0;
  while (start < journal.length) {
    const bodyStart = start + prefixBytes + journal.readUInt32LE(start);
    const end = bodyStart + journal.readUInt32LE(start + 4);
    const head = Buffer.from(relocateHead(journal.toString("utf8", start + prefixBytes, bodyStart), root));
    const prefix = Buffer.from(journal.subarray(start, start + prefixBytes));
    prefix.writeUInt32LE(head.length);
    parts.push(prefix, head, journal.subarray(bodyStart, end));
    start = end;
  }
  return Buffer.concat(parts);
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

  // Journals are written after the project's files, since a torn file that is newer than its journal is left alone.
  for (const parent of [recordsOf(root, "runs"), join(root, ".agents/jobs", facts.job, "scripts/services")]) {
    for (const name of readdirSync(parent)) {
      const file = join(parent, name);
      const stored = readFileSync(file);
      writeFileSync(file, name.endsWith(".journal") ? relocateJournal(stored, root) : relocateJson(`${stored}`, root));
    }
  }
  return { root, ...facts };
}
