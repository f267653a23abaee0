// A disk that ignores case, for Linux. It needs cc, libfuse3-dev, libunistring-dev, and leave to open /dev/fuse.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL("ignoring-case.c", import.meta.url));

/** Rejects with the cause where it cannot be mounted. The disk also goes when this process does. */
export async function mountDisk({ decomposes = false } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-disk-")));
  const [program, stored, root] = ["program", "stored", "disk"].map((name) => join(folder, name));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  try {
    for (const each of [stored, root]) mkdirSync(each);
    execFileSync("cc", ["-o", program, source, "-lfuse3", "-lunistring"], { stdio: "pipe" });
    const server = spawn(program, [stored, root, ...(decomposes ? ["decomposing"] : [])], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    const exited = once(server, "exit");
    const [said] = await Promise.race([once(server.stdout, "data"), exited]);
    if (!String(said).startsWith("mounted")) throw new Error("FUSE refused the mount");
    async function unmount() {
      server.stdin.end();
      await exited;
      remove();
    }
    return { root, unmount };
  } catch (error) {
    remove();
    throw error;
  }
}

/** As Vitest's global setup, it puts every test's folders on such a disk. */
export async function setup() {
  const { root, unmount } = await mountDisk();
  process.env.TMPDIR = root;
  return unmount;
}
